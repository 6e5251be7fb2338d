/** One press is one step, by mouse or by keyboard. */

const DOUBLE_PRESS_MS = 400;

let lastPress = Number.NEGATIVE_INFINITY;
let stepIsNewSincePress = false;
let isOver = false;
/** @type {(() => void) | null} */
let onSpace = null;

/**
 * Say that a new screen or page shows. A second press, meant for the last, must not reach it.
 * @param {(() => void) | null} space What the space bar does there, wherever the focus is.
 */
export function newStep(space = null) {
  if (isOver) return;
  stepIsNewSincePress = true;
  onSpace = space;
}

/** From now on, no key reaches a step that is no longer on the page. */
export function endSteps() {
  isOver = true;
  onSpace = null;
}

export const hasEnded = () => isOver;

/** @param {Event} event */
function swallow(event) {
  event.preventDefault();
  event.stopImmediatePropagation();
}

/** @param {KeyboardEvent} event */
function onKeyDown(event) {
  const { key, target } = event;
  const isTyping = target instanceof HTMLInputElement || target instanceof HTMLSelectElement;
  const isPress = key === "Enter" || (key === " " && !isTyping);
  if (event.isComposing || !isPress) return;
  const isDoublePress = stepIsNewSincePress && performance.now() - lastPress < DOUBLE_PRESS_MS;
  if (event.repeat || isDoublePress) return swallow(event);
  lastPress = performance.now();
  stepIsNewSincePress = false;
  const isOnButton = target instanceof HTMLElement && target.matches("button, [role=button]");
  if (key === " " && onSpace) {
    swallow(event);
    onSpace();
  } else if (isOnButton) {
    swallow(event);
    target.click();
  }
}

/**
 * Without this, a button would take the space bar a second time, as it comes up.
 * @param {KeyboardEvent} event
 */
function onKeyUp(event) {
  if (event.key === " ") event.preventDefault();
}

/** @param {MouseEvent} event */
function onClick(event) {
  const clicksInARow = event.detail;
  if (clicksInARow === 1) stepIsNewSincePress = false;
  else if (clicksInARow > 1 && stepIsNewSincePress) swallow(event);
}

export function guardPresses() {
  addEventListener("keydown", onKeyDown, true);
  addEventListener("keyup", onKeyUp, true);
  addEventListener("click", onClick, true);
}
