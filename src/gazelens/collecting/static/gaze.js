/** One reader's gaze over their texts, for the researcher. */

import { byId, element } from "./dom.js";

const MARGIN = 120;
const SAMPLE_RADIUS = 9;
const LONGEST_STAY_MS = 4000;
const FONT_SIZE_PER_BOX_HEIGHT = 0.33;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function svgElement(tag, attributes, ...children) {
  const node = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, String(value));
  node.append(...children);
  return node;
}

/**
 * A pointer's path, with a circle that grows with the time wherever it stayed near one spot.
 * @param {Sample[]} samples Those of one page.
 */
function pointerPath(samples) {
  /** @type {{x: number, y: number, time: number}[]} */
  const stays = [];
  for (const [index, [time, x, y]] of samples.entries()) {
    if (x === null || y === null) continue;
    const duration = (samples[index + 1]?.[0] ?? time) - time;
    const last = stays.at(-1);
    if (last && Math.hypot(x - last.x, y - last.y) < 2 * SAMPLE_RADIUS) last.time += duration;
    else stays.push({ x, y, time: duration });
  }
  const line = svgElement("polyline", { points: stays.map(({ x, y }) => `${x},${y}`).join(" ") });
  const circles = stays.map(({ x, y, time }) =>
    svgElement("circle", { cx: x, cy: y, r: Math.sqrt(Math.min(time, LONGEST_STAY_MS)) / 2 }),
  );
  return [line, ...circles];
}

/**
 * @param {StoredTrial} trial
 * @param {number} page
 */
function pageFigure({ words, pages, samples, tracker }, page) {
  const boxes = pages[page];
  const left = Math.min(...boxes.map(([, x]) => x)) - MARGIN;
  const top = Math.min(...boxes.map(([, , y]) => y)) - MARGIN;
  const right = Math.max(...boxes.map(([, x, , width]) => x + width)) + MARGIN;
  const bottom = Math.max(...boxes.map(([, , y, , height]) => y + height)) + MARGIN;
  const drawing = svgElement("svg", { viewBox: `${left} ${top} ${right - left} ${bottom - top}` });
  const points = [];
  for (const [, x, y, samplePage] of samples) {
    if (samplePage === page && x !== null && y !== null) points.push([x, y]);
  }
  const isPointer = tracker !== "webcam";
  if (isPointer) drawing.append(...pointerPath(samples.filter((sample) => sample[3] === page)));
  for (const [cx, cy] of isPointer ? [] : points) {
    drawing.append(svgElement("circle", { cx, cy, r: SAMPLE_RADIUS }));
  }
  for (const [word, x, y, width, height] of boxes) {
    const centre = { x: x + width / 2, y: y + height / 2 };
    const size = FONT_SIZE_PER_BOX_HEIGHT * height;
    drawing.append(svgElement("text", { ...centre, "font-size": size }, words[word]));
  }
  const beyond = points.filter(([x, y]) => x < left || x > right || y < top || y > bottom).length;
  const shown = isPointer
    ? `the line is the path of the ${tracker}, and a larger circle means a longer stay`
    : `each circle is one gaze sample (${points.length} in all, ${beyond} outside this picture)`;
  const caption = `Page ${page + 1}: ${shown}.`;
  return element("figure", {}, drawing, element("figcaption", {}, caption));
}

/**
 * @param {string} reader
 * @param {StoredTrial[]} trials
 */
export function showGaze(reader, trials) {
  const menu = element("select", { ariaLabel: "Text" });
  menu.append(...trials.map(({ item }, index) => element("option", {}, `${index + 1}. ${item}`)));
  const firstAnalysed = trials.findIndex(({ analysed }) => analysed);
  menu.selectedIndex = Math.max(firstAnalysed, 0);
  const view = element("div", {}, "This reader has not finished a text yet.");
  const draw = () => {
    const trial = trials[menu.selectedIndex];
    const details = [];
    if (trial.question) details.push(trial.question);
    if (trial.answer) details.push(`The reader's answer: ${trial.answer}`);
    if (trial.answer && trial.expected) details.push(`Correct answer: ${trial.expected}`);
    if (trial.disturbed.length) details.push(`Disturbed because ${trial.disturbed.join(", ")}.`);
    const lines = details.map((line) => element("p", { dir: "auto" }, line));
    view.replaceChildren(...lines, ...trial.pages.map((_, page) => pageFigure(trial, page)));
  };
  menu.onchange = draw;
  if (trials.length) draw();
  const dialog = /** @type {HTMLDialogElement} */ (byId("gaze"));
  const close = element("button", { onclick: () => dialog.close() }, "Close");
  dialog.replaceChildren(element("h2", {}, `Gaze of reader ${reader}`), menu, close, view);
  dialog.showModal();
}
