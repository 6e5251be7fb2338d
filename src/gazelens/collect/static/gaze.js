/** One reader's gaze over their texts, for the researcher. */

import { byId, element } from "./dom.js";

const MARGIN = 120;

/**
 * @param {string} tag
 * @param {Record<string, string | number>} attributes
 * @param {(Node | string)[]} children
 */
function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, String(value));
  made.append(...children);
  return made;
}

/**
 * @param {StoredTrial} trial
 * @param {number} page
 */
function picture({ words, pages, samples }, page) {
  const boxes = pages[page];
  const left = Math.min(...boxes.map(([, x]) => x)) - MARGIN;
  const top = Math.min(...boxes.map(([, , y]) => y)) - MARGIN;
  const right = Math.max(...boxes.map(([, x, , width]) => x + width)) + MARGIN;
  const bottom = Math.max(...boxes.map(([, , y, , height]) => y + height)) + MARGIN;
  const drawing = shape("svg", { viewBox: `${left} ${top} ${right - left} ${bottom - top}` });
  const seen = samples.flatMap(([, x, y, own]) =>
    own === page && x !== null && y !== null ? [[x, y]] : [],
  );
  for (const [cx, cy] of seen) drawing.append(shape("circle", { cx, cy, r: 9 }));
  for (const [word, x, y, width, height] of boxes) {
    const place = { x: x + width / 2, y: y + height / 2, "font-size": 0.33 * height };
    drawing.append(shape("text", place, words[word]));
  }
  const beyond = seen.filter(([x, y]) => x < left || x > right || y < top || y > bottom).length;
  const caption = `Page ${page + 1}: ${seen.length} samples, ${beyond} of them beyond the picture.`;
  return element("figure", {}, drawing, element("figcaption", {}, caption));
}

/**
 * @param {string} reader
 * @param {StoredTrial[]} trials
 */
export function showGaze(reader, trials) {
  const choice = element("select", { ariaLabel: "Text" });
  choice.append(...trials.map(({ item }, place) => element("option", {}, `${place + 1}. ${item}`)));
  const view = element("div", {}, "This reader has no trial yet.");
  const draw = () => {
    const trial = trials[choice.selectedIndex];
    const about = [trial.question, trial.answer && `Answered: ${trial.answer}`];
    if (trial.disturbed.length) about.push(`Disturbed: ${trial.disturbed.join(", ")}`);
    const lines = about.flatMap((line) => (line ? [element("p", { dir: "auto" }, line)] : []));
    view.replaceChildren(...lines, ...trial.pages.map((_, page) => picture(trial, page)));
  };
  choice.onchange = draw;
  if (trials.length) draw();
  const dialog = /** @type {HTMLDialogElement} */ (byId("gaze"));
  const close = element("button", { onclick: () => dialog.close() }, "Close");
  dialog.replaceChildren(element("h2", {}, `Gaze of ${reader}`), choice, close, view);
  dialog.showModal();
}
