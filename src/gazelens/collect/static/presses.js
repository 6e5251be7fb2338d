/** One press is one step, by mouse or by keyboard. */

const DOUBLE_PRESS_MS = 400;

let lastPress = Number.NEGATIVE_INFINITY;
let [stepped, isOver] = [false, false];
/** @type {(() => void) | null} */
let onSpace = null;

/**
 * Say that a new screen or page shows. A second press, meant for the last, must not reach it.
 * @param {(() => void) | null} space What the space bar does there, wherever the focus is.
 */
export function newStep(space = null) {
  if (!isOver) [stepped, onSpace] = [true, space];
}

/** From now on, no key reaches a step that is no longer on the page. */
export function endSteps() {
  [isOver, onSpace] = [true, null];
}

export const hasEnded = () => isOver;

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {KeyboardEvent} event */
function onKey(event) {
  const { key, target } = event;
  const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  if (event.isComposing || !(key === "Enter" || (key === " " && !isTyping))) return;
  if (event.repeat || (stepped && performance.now() - lastPress < DOUBLE_PRESS_MS)) {
    return swallow(event);
  }
  [lastPress, stepped] = [performance.now(), false];
  const pressed = target instanceof HTMLElement && target.matches("button, [role=button]");
  if (key === " " && onSpace) {
    swallow(event);
    onSpace();
  } else if (pressed) {
    swallow(event);
    target.click();
  }
}

/** @param {MouseEvent} event */
function onClick(event) {
  if (event.detail === 1) stepped = false;
  else if (event.detail > 1 && stepped) swallow(event);
}

export function guardPresses() {
  addEventListener("keydown", onKey, true);
  // Or a button would take the space bar a second time, as it comes up.
  addEventListener("keyup", (event) => event.key === " " && event.preventDefault(), true);
  addEventListener("click", onClick, true);
}
