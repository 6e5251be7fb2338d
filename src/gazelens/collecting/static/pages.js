/** A text, shown a page at a time. */

import { measure } from "./boxes.js";
import { element } from "./dom.js";
import { newStep } from "./presses.js";
import { show, wording } from "./screens.js";

const RESIZED_AFTER_MS = 200;

/**
 * Show the text until the reader is done. `onPage` gets each page as it appears, and null while
 * the window is changing its size.
 * @param {Passage} passage
 * @param {(Node | string)[]} heading
 * @param {HTMLElement[]} words An element for each.
 * @param {"read" | "search" | "mark"} mode A search may end on any page.
 * @param {(page: Page | null) => void} onPage
 * @returns {Promise<void>}
 */
export function showPages(passage, heading, words, mode, onPage) {
  const { language: lang, direction: dir } = passage;
  const text = element("div", { className: "text", lang, dir, translate: false });
  const back = element("button", {}, wording.back);
  const next = element("button", { className: "main" });
  const header = element("header", {}, ...heading);
  const finish = element("button", {}, wording.found);
  const buttons = element("div", { className: "buttons" }, back, finish, next);
  const pageStarts = [0];
  let end = 0;

  /** @param {HTMLButtonElement} [pressedByKey] It keeps the focus, so that it can be pressed again. */
  function showPage(pressedByKey) {
    const start = pageStarts[pageStarts.length - 1];
    next.textContent = wording.more;
    end = fill(text, passage, words, start);
    back.disabled = pageStarts.length === 1;
    const isLast = end === words.length;
    // The button keeps its place, so that the others do not move.
    back.style.visibility = back.disabled && isLast ? "hidden" : "";
    finish.hidden = mode !== "search" || isLast;
    if (isLast) next.textContent = wording.done;
    const spaceBarButton = finish.hidden ? next : finish;
    newStep(mode === "mark" ? null : () => spaceBarButton.click());
    const kept = pressedByKey?.disabled ? next : pressedByKey;
    (kept ?? spaceBarButton).focus();
    onPage({ text, boxes: measure(words.slice(start, end), start, text) });
  }

  return new Promise((resolve) => {
    let resizeTimer = 0;
    const onResize = () => {
      onPage(null);
      clearTimeout(resizeTimer);
      resizeTimer = setTimeout(showPage, RESIZED_AFTER_MS);
    };
    back.onclick = ({ detail: clicks }) => {
      pageStarts.pop();
      showPage(clicks ? undefined : back);
    };
    finish.onclick = () => {
      removeEventListener("resize", onResize);
      clearTimeout(resizeTimer);
      resolve();
    };
    next.onclick = ({ detail: clicks }) => {
      if (end === words.length) return finish.click();
      pageStarts.push(end);
      showPage(clicks ? undefined : next);
    };
    addEventListener("resize", onResize);
    show(element("div", { className: "reading" }, header, text, buttons));
    showPage();
  });
}

/**
 * Put in as many words as fit, and at least one. Returns the first that is left out.
 * @param {HTMLElement} text
 * @param {Passage} passage
 * @param {HTMLElement[]} words
 * @param {number} start
 */
function fill(text, passage, words, start) {
  /** @param {number} end */
  const put = (end) =>
    text.replaceChildren(
      ...words.slice(start, end).flatMap((word, n) => [word, passage.words[start + n][1]]),
    );
  put(words.length);
  const { bottom } = text.getBoundingClientRect();
  const firstBelow = words.findIndex(
    (word, n) => n > start && word.getBoundingClientRect().bottom > bottom,
  );
  const end = firstBelow < 0 ? words.length : firstBelow;
  put(end);
  return end;
}
