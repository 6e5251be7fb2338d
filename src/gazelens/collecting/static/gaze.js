/** One reader's gaze over their texts, for the researcher. */

import { byId, element } from "./dom.js";

const MARGIN = 120;
const SAMPLE_RADIUS = 9;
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
 * @param {StoredTrial} trial
 * @param {number} page
 */
function pageFigure({ words, pages, samples }, page) {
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
  for (const [cx, cy] of points) drawing.append(svgElement("circle", { cx, cy, r: SAMPLE_RADIUS }));
  for (const [word, x, y, width, height] of boxes) {
    const centre = { x: x + width / 2, y: y + height / 2 };
    const size = FONT_SIZE_PER_BOX_HEIGHT * height;
    drawing.append(svgElement("text", { ...centre, "font-size": size }, words[word]));
  }
  const beyond = points.filter(([x, y]) => x < left || x > right || y < top || y > bottom).length;
  const caption = `Page ${page + 1}: ${points.length} samples, ${beyond} of them beyond the picture.`;
  return element("figure", {}, drawing, element("figcaption", {}, caption));
}

/**
 * @param {string} reader
 * @param {StoredTrial[]} trials
 */
export function showGaze(reader, trials) {
  const menu = element("select", { ariaLabel: "Text" });
  menu.append(...trials.map(({ item }, index) => element("option", {}, `${index + 1}. ${item}`)));
  const view = element("div", {}, "This reader has no trial yet.");
  const draw = () => {
    const trial = trials[menu.selectedIndex];
    const details = [];
    if (trial.question) details.push(trial.question);
    if (trial.answer) details.push(`Answered: ${trial.answer}`);
    if (trial.disturbed.length) details.push(`Disturbed: ${trial.disturbed.join(", ")}`);
    const lines = details.map((line) => element("p", { dir: "auto" }, line));
    view.replaceChildren(...lines, ...trial.pages.map((_, page) => pageFigure(trial, page)));
  };
  menu.onchange = draw;
  if (trials.length) draw();
  const dialog = /** @type {HTMLDialogElement} */ (byId("gaze"));
  const close = element("button", { onclick: () => dialog.close() }, "Close");
  dialog.replaceChildren(element("h2", {}, `Gaze of ${reader}`), menu, close, view);
  dialog.showModal();
}
