/** Messages and questions, in the experiment's wording. */

import { byId, element } from "./dom.js";
import { endSteps, hasEnded, newStep } from "./presses.js";

/** @type {Wording} */
export const wording = {};

/** Why a visit cannot go on. Its message is for the reader. */
export class Stop extends Error {
  /**
   * @param {string} message
   * @param {boolean} mayRetry Whether loading the page again may help.
   */
  constructor(message, mayRetry = true) {
    super(message);
    this.mayRetry = mayRetry;
  }
}

/**
 * @param {string} key
 * @param {Record<string, string | number>} fields
 */
export const phrase = (key, fields) =>
  wording[key].replace(/{(\w+)}/g, (_, name) => String(fields[name]));

/** @param {string} text */
export const paragraph = (text, className = "") => element("p", { className, dir: "auto" }, text);

/** @param {Node} content */
export function show(content) {
  if (hasEnded()) return;
  newStep();
  byId("stage").replaceChildren(content);
}

/** @param {(Node | string)[]} parts */
export function say(...parts) {
  const nodes = parts.map((part) => (typeof part === "string" ? paragraph(part) : part));
  show(element("div", { className: "screen" }, ...nodes));
}

/** @param {string} text A line at the top of the window. An empty one takes it away. */
export function banner(text) {
  Object.assign(byId("banner"), { textContent: text, hidden: !text });
}

/** @param {string} state Its name shows on the page's body. */
export function enter(state) {
  if (!hasEnded()) document.body.dataset.state = state;
}

/**
 * The last screen of this page. Whatever was still under way can show nothing after it.
 * @param {(Node | string)[]} parts
 * @param {HTMLElement[]} actions
 */
export function lastScreen(parts, actions) {
  enter("ended");
  document.body.classList.remove("preview");
  say(...parts, element("div", { className: "buttons" }, ...actions));
  endSteps();
  actions[0]?.focus();
}

/**
 * Show some parts over buttons, and give the index of the button that is pressed.
 * @param {(Node | string)[]} parts
 * @param {string[]} labels
 * @returns {Promise<number>}
 */
export function ask(parts, labels = [wording.next]) {
  return new Promise((resolve) => {
    const className = labels.length === 1 ? "main" : "";
    const buttons = labels.map((label, index) =>
      element("button", { className, onclick: () => resolve(index) }, label),
    );
    say(...parts, element("div", { className: "buttons" }, ...buttons));
    // Among several, none has the focus: a choice must not be made by the key that came before.
    if (labels.length === 1) buttons[0].focus();
  });
}

/**
 * The same with two buttons. Gives whether the first is pressed.
 * @param {(Node | string)[]} parts
 * @param {string} yes
 * @param {string} no
 */
export const askYesOrNo = async (parts, yes, no) => (await ask(parts, [yes, no])) === 0;

/**
 * Show labelled fields, until they are sent.
 * @param {HTMLElement} heading
 * @param {[label: string, field: HTMLElement][]} fields
 * @returns {Promise<void>}
 */
export function askInForm(heading, fields) {
  return new Promise((resolve) => {
    const button = element("button", { className: "main" }, wording.next);
    const form = element("form", { autocomplete: "off" });
    form.append(...fields.map(([label, field]) => element("label", {}, label, field)));
    form.append(element("div", { className: "buttons" }, button));
    form.onsubmit = (event) => {
      event.preventDefault();
      resolve();
    };
    say(heading, form);
    const [, firstField] = fields[0];
    firstField.focus();
  });
}

/** @param {string} question */
export async function askForText(question) {
  const limits = { maxLength: 1000, required: true, pattern: ".*\\S.*" };
  const input = element("input", { dir: "auto", ...limits });
  await askInForm(paragraph(question, "question"), [[wording.answer, input]]);
  return input.value.trim();
}

/** @param {Experiment["ask"]} names */
export async function askAboutReader(names) {
  const options = ["", wording.yes, wording.no].map((label) => element("option", {}, label));
  const fields = {
    glasses: element("select", {}, ...options),
    age: element("input", { type: "number", min: "1", max: "120" }),
    first_language: element("input", { dir: "auto", maxLength: 50 }),
  };
  await askInForm(
    paragraph(wording.about),
    names.map((name) => [wording[name], fields[name]]),
  );
  const valueOfOption = [null, true, false];
  return {
    glasses: valueOfOption[fields.glasses.selectedIndex],
    age: Number(fields.age.value) || null,
    first_language: fields.first_language.value.trim() || null,
  };
}
