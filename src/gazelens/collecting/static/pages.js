/** A text, shown a page at a time, and where its words stand. */

import { element } from "./dom.js";
import { newStep } from "./presses.js";
import { show, wording } from "./screens.js";

const RESIZED_AFTER_MS = 200;
const HALF_A_SPACE_EM = 0.3;

/**
 * Show the text until the reader is done. `onPage` gets the boxes of each page as it appears, and
 * null while the window is changing its size.
 * @param {Item} item
 * @param {string} heading
 * @param {HTMLElement[]} words From `wordsOf`.
 * @param {"read" | "search" | "mark"} mode A search may end on any page.
 * @param {(boxes: Box[] | null) => void} onPage
 * @returns {Promise<void>}
 */
export function showPages(item, heading, words, mode, onPage = () => {}) {
  const text = element("div", { className: "text", lang: item.language, dir: item.direction });
  const back = element("button", {}, wording.back);
  const next = element("button", { className: "main" });
  const header = element("header", { dir: "auto" }, heading);
  const finish = element("button", {}, wording.found);
  const buttons = element("div", { className: "buttons" }, back, finish, next);
  const pageStarts = [0];
  let end = 0;

  function showPage() {
    const start = pageStarts[pageStarts.length - 1];
    next.textContent = wording.more;
    end = fill(text, item, words, start);
    back.disabled = pageStarts.length === 1;
    const isLast = end === words.length;
    finish.hidden = mode !== "search" || isLast;
    if (isLast) next.textContent = wording.done;
    if (mode === "mark") {
      words[start].focus();
      newStep();
    } else {
      const spaceBarButton = mode === "search" ? finish : next;
      next.focus();
      newStep(() => spaceBarButton.click());
    }
    onPage(words.slice(start, end).flatMap((word, n) => boxesOf(word, start + n, text)));
  }

  return new Promise((resolve) => {
    let resizeTimer = 0;
    const onResize = () => {
      onPage(null);
      clearTimeout(resizeTimer);
      resizeTimer = setTimeout(showPage, RESIZED_AFTER_MS);
    };
    back.onclick = () => {
      pageStarts.pop();
      showPage();
    };
    finish.onclick = () => {
      removeEventListener("resize", onResize);
      clearTimeout(resizeTimer);
      resolve();
    };
    next.onclick = () => {
      if (end === words.length) return finish.click();
      pageStarts.push(end);
      showPage();
    };
    addEventListener("resize", onResize);
    show(element("div", { className: "reading" }, header, text, buttons));
    showPage();
  });
}

/** @param {Item} item */
export const wordsOf = (item) => item.words.map(([word]) => element("span", {}, word));

/**
 * Put in as many words as fit, and at least one. Returns the first that is left out.
 * @param {HTMLElement} text
 * @param {Item} item
 * @param {HTMLElement[]} words
 * @param {number} start
 */
function fill(text, item, words, start) {
  /** @param {number} end */
  const put = (end) =>
    text.replaceChildren(
      ...words.slice(start, end).flatMap((word, n) => [word, item.words[start + n][1]]),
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

/**
 * One box for each line that the word is on, as high as the line and with half of each space.
 * @param {HTMLElement} word
 * @param {number} number
 * @param {HTMLElement} text
 * @returns {Box[]}
 */
function boxesOf(word, number, text) {
  const style = getComputedStyle(text);
  const height = Number.parseFloat(style.lineHeight);
  const spaced = [word.previousSibling, word.nextSibling].some((sibling) => sibling?.textContent);
  const margin = spaced ? HALF_A_SPACE_EM * Number.parseFloat(style.fontSize) : 0;
  return [...word.getClientRects()].map((rect) => {
    const top = rect.y + (rect.height - height) / 2;
    const sides = [rect.x - margin, top, rect.width + 2 * margin, height];
    return /** @type {Box} */ ([number, ...sides.map((side) => Math.round(10 * side) / 10)]);
  });
}
