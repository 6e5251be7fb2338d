/** Messages and questions, in the experiment's wording. */

import { byId, element } from "./dom.js";
import { endSteps, hasEnded, newStep } from "./presses.js";

/** @type {Wording} */
export const wording = {};

/** The letters of the scripts that run from right to left. */
const RIGHT_TO_LEFT = /[\u0590-\u08ff\ufb1d-\ufdff\ufe70-\ufefc\u{1e900}-\u{1e95f}]/u;

/** @type {Language} The direction of text outside the items: wording, consent and instructions. */
const ofStudy = { direction: "ltr" };
let standingBanner = "";

/** @param {Experiment} experiment */
export function setUpScreens(experiment) {
  Object.assign(wording, experiment.wording);
  Object.assign(document.documentElement, { lang: wording.language, dir: wording.direction });
  document.title = wording.title;
  document.body.dataset.tracker = experiment.tracker;
  if (experiment.right_to_left) ofStudy.direction = "rtl";
  if (experiment.preview) standingBanner = wording.preview;
  banner("");
}

/**
 * @param {string} key
 * @param {Record<string, string | number>} fields
 */
export const phrase = (key, fields) =>
  wording[key].replace(/{(\w+)}/g, (_, name) => String(fields[name]));

/**
 * A browser goes by the first letter, which in an Arabic question may be that of a Latin name.
 * @param {string} text
 * @param {Language} language
 */
export const directionOf = (text, { direction } = ofStudy) =>
  direction === "rtl" && RIGHT_TO_LEFT.test(text) ? "rtl" : "auto";

/**
 * @param {string} text
 * @param {Language} language
 */
export const paragraph = (text, className = "", language = ofStudy) =>
  element("p", { className, dir: directionOf(text, language) }, text);

/** @param {Node} content */
export function show(content) {
  if (hasEnded()) return;
  newStep();
  byId("stage").replaceChildren(content);
}

/** @param {(Node | string)[]} parts */
function screenOf(parts) {
  const nodes = parts.map((part) => (typeof part === "string" ? paragraph(part) : part));
  return element("div", { className: "screen", tabIndex: -1 }, ...nodes);
}

/** @param {(Node | string)[]} parts */
export function say(...parts) {
  const screen = screenOf(parts);
  show(screen);
  return screen;
}

/** @param {string} text A line at the top of the window. An empty one takes it away. */
export function banner(text) {
  const shown = (!hasEnded() && text) || standingBanner;
  Object.assign(byId("banner"), { textContent: shown, hidden: !shown });
}

/** @param {string} state Its name shows on the page's body. */
export function enter(state) {
  if (!hasEnded()) document.body.dataset.state = state;
}

/**
 * The last screen of this page. Whatever was still under way can show nothing after it.
 * @param {(Node | string)[]} parts
 * @param {HTMLElement[]} actions Only the main one gets the focus.
 */
export function lastScreen(parts, actions) {
  enter("ended");
  newStep();
  endSteps();
  document.body.classList.remove("preview");
  byId("offline").hidden = true;
  banner("");
  byId("stage").replaceChildren(
    screenOf([...parts, element("div", { className: "buttons" }, ...actions)]),
  );
  actions.find((action) => action.matches(".main"))?.focus();
}

/**
 * Show some parts over buttons, and give the index of the button that is pressed.
 * @param {(Node | string)[]} parts
 * @param {string[]} labels
 * @param {Language} language The language of the labels.
 * @returns {Promise<number>}
 */
export function ask(parts, labels = [wording.next], language = ofStudy) {
  return new Promise((resolve) => {
    const className = labels.length === 1 ? "main" : "";
    const buttons = labels.map((label, index) =>
      element(
        "button",
        { className, dir: directionOf(label, language), onclick: () => resolve(index) },
        label,
      ),
    );
    const screen = say(...parts, element("div", { className: "buttons" }, ...buttons));
    // A long screen opens at its top, and the keys scroll it. Among several buttons none has the
    // focus: a choice must not be made by the key that came before.
    if (screen.scrollHeight > screen.clientHeight) screen.focus();
    else if (labels.length === 1) buttons[0].focus();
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

/** @param {HTMLElement} question */
export async function askForText(question) {
  const limits = { maxLength: 1000, required: true, pattern: ".*\\S.*" };
  const input = element("input", { dir: "auto", ...limits });
  await askInForm(question, [[wording.answer, input]]);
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
