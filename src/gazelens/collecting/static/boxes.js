/** Where a page's words are: measuring them, and finding one by pointer or by key. */

const HALF_A_SPACE_EM = 0.3;

/**
 * One box for each line that a word is on, as high as the line and with half of each space.
 * @param {HTMLElement[]} words Those on the page.
 * @param {number} first The number of the first of them.
 * @param {HTMLElement} text
 * @returns {Box[]}
 */
export function measure(words, first, text) {
  const style = getComputedStyle(text);
  const height = Number.parseFloat(style.lineHeight);
  const widestMargin = HALF_A_SPACE_EM * Number.parseFloat(style.fontSize);
  const pieces = words.flatMap((word, n) =>
    [...word.getClientRects()].map((rect) => ({ number: first + n, rect })),
  );
  const rects = pieces.map(({ rect }) => rect);
  /** @param {number[]} gaps To the other words of the line. Those on the far side are negative. */
  const margin = (gaps) =>
    Math.min(widestMargin, ...gaps.filter((gap) => gap > -1).map((gap) => gap / 2));
  return pieces.map(({ number, rect }) => {
    const line = rects.filter((other) => other !== rect && Math.abs(other.y - rect.y) < height / 2);
    const left = rounded(rect.left - margin(line.map((other) => rect.left - other.right)));
    const right = rounded(rect.right + margin(line.map((other) => other.left - rect.right)));
    const top = rect.y + (rect.height - height) / 2;
    return [number, left, rounded(top), rounded(Math.max(0, right - left)), rounded(height)];
  });
}

/** @param {number} value */
export const rounded = (value) => Math.round(10 * value) / 10;

/** @param {Box} box */
export const centreOf = ([, x, y, width, height]) => ({ x: x + width / 2, y: y + height / 2 });

/**
 * @param {Box[]} boxes
 * @param {Point} point
 */
export const boxAt = (boxes, { x, y }) =>
  boxes.find(
    ([, left, top, width, height]) => x >= left && x < left + width && y >= top && y < top + height,
  );

/**
 * Where an arrow, Home or End leads. Left and right follow the order of reading.
 * @param {KeyboardEvent} event
 * @param {Box[]} boxes
 * @param {Box | undefined} from Without one, an arrow leads to the first word.
 * @param {string} direction The text's.
 * @returns {Box | undefined} Nothing, for any other key.
 */
export function boxAfterKey({ key, altKey, ctrlKey, metaKey }, boxes, from, direction) {
  if (altKey || ctrlKey || metaKey) return undefined;
  if (key === "Home" || key === "End") return boxes.at(key === "Home" ? 0 : -1);
  if (!key.startsWith("Arrow")) return undefined;
  if (!from) return boxes[0];
  if (key === "ArrowUp" || key === "ArrowDown")
    return inNextLine(boxes, from, key === "ArrowUp" ? -1 : 1);
  const isForward = (key === "ArrowLeft") === (direction === "rtl");
  return boxes[boxes.indexOf(from) + (isForward ? 1 : -1)] ?? from;
}

/**
 * The nearest box of the line below (1) or above (-1).
 * @param {Box[]} boxes
 * @param {Box} from
 * @param {number} side
 */
function inNextLine(boxes, from, side) {
  const { x, y } = centreOf(from);
  const [, , , , height] = from;
  /** @param {Box} box */
  const linesAway = (box) => Math.round((side * (centreOf(box).y - y)) / height);
  /** @param {Box} box */
  const across = (box) => Math.abs(centreOf(box).x - x);
  const beyond = boxes.filter((box) => linesAway(box) > 0);
  return beyond.sort((a, b) => linesAway(a) - linesAway(b) || across(a) - across(b))[0] ?? from;
}
