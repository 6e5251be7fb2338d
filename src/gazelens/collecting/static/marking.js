/** Marking the words that an answer rests on: by a click, by dragging, or by keyboard. */

import { boxAfterKey, boxAt } from "./boxes.js";
import { element } from "./dom.js";
import { showPages } from "./pages.js";
import { askYesOrNo, paragraph, wording } from "./screens.js";

const ANSWER_CHARACTERS_IN_HEADING = 80;

/** @param {HTMLElement} word */
const isMarked = (word) => word.ariaPressed === "true";

/**
 * Gives the numbers of the marked words. It gives none only once the reader has confirmed that.
 * @param {Item} item
 * @param {string} answer
 */
export async function markWords(item, answer) {
  const words = item.words.map(([word]) =>
    element("span", { role: "button", ariaPressed: "false", tabIndex: -1 }, word),
  );
  const asked = [item.question, answer.slice(0, ANSWER_CHARACTERS_IN_HEADING)].filter(Boolean);
  const heading = [
    paragraph(asked.join(" — "), "", item),
    paragraph(wording.mark, "task"),
    paragraph(wording.mark_how, "hint"),
  ];
  for (;;) {
    let listening = new AbortController();
    await showPages(item, heading, words, "mark", (page) => {
      listening.abort();
      listening = new AbortController();
      if (!page) return;
      markByPointer(page, words, listening);
      markByKeyboard(page, words, listening);
    });
    listening.abort();
    const marks = words.flatMap((word, number) => (isMarked(word) ? [number] : []));
    if (marks.length) return marks;
    if (!(await askYesOrNo([wording.mark_none], wording.mark_again, wording.mark_confirm)))
      return [];
  }
}

/**
 * A drag marks all words from its first to its last, or unmarks them if the first was marked.
 * @param {Page} page
 * @param {HTMLElement[]} words
 * @param {AbortController} listening
 */
function markByPointer({ text, boxes }, words, listening) {
  /** @type {{before: boolean[], first?: number} | null} */
  let drag = null;

  /** @param {Pick<MouseEvent, "clientX" | "clientY" | "buttons">} event */
  function extend({ clientX, clientY, buttons }) {
    if (!buttons) drag = null;
    const last = boxAt(boxes, { x: clientX, y: clientY })?.[0];
    if (!drag || last === undefined) return;
    drag.first ??= last;
    const { before, first } = drag;
    for (const [number] of boxes) {
      const isWithin = number >= Math.min(first, last) && number <= Math.max(first, last);
      words[number].ariaPressed = String(isWithin ? !before[first] : before[number]);
    }
  }

  /** @param {MouseEvent} event */
  function begin(event) {
    const isOnButton = event.target instanceof HTMLButtonElement;
    // The second press of a double click would undo the first.
    if (event.button !== 0 || event.detail > 1 || isOnButton) return;
    drag = { before: words.map(isMarked) };
    extend({ clientX: event.clientX, clientY: event.clientY, buttons: 1 });
  }

  text.parentElement?.addEventListener("mousedown", begin, listening);
  addEventListener("mousemove", extend, listening);
  addEventListener(
    "mouseup",
    () => {
      drag = null;
    },
    listening,
  );
}

/**
 * Only one word is a tab stop, so that Tab leads straight to the buttons.
 * @param {Page} page
 * @param {HTMLElement[]} words
 * @param {AbortController} listening
 */
function markByKeyboard({ text, boxes }, words, listening) {
  const firstBoxes = boxes.filter(([number], n) => number !== boxes[n - 1]?.[0]);
  /** @param {Event} event */
  const boxOf = ({ target }) => firstBoxes.find(([number]) => words[number] === target);

  /** @param {KeyboardEvent} event */
  function move(event) {
    const from = boxOf(event);
    const to = from && boxAfterKey(event, firstBoxes, from, text.dir);
    if (!from || !to) return;
    event.preventDefault();
    words[to[0]].focus();
    const passed = words.slice(Math.min(from[0], to[0]), Math.max(from[0], to[0]) + 1);
    if (event.shiftKey) for (const word of passed) word.ariaPressed = "true";
  }

  /** @param {MouseEvent} event A key or a screen reader makes a click that counts no presses. */
  function toggle(event) {
    const box = event.detail === 0 && boxOf(event);
    if (box) words[box[0]].ariaPressed = String(!isMarked(words[box[0]]));
  }

  /** @param {FocusEvent} event */
  function keepTabStop({ target }) {
    for (const word of words) word.tabIndex = word === target ? 0 : -1;
  }

  text.addEventListener("keydown", move, listening);
  text.addEventListener("click", toggle, listening);
  text.addEventListener("focusin", keepTabStop, listening);
  const first = words[firstBoxes[0][0]];
  first.tabIndex = 0;
  first.focus();
}
