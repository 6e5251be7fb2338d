/** The camera check, calibration and validation. */

import { element, sleep } from "./dom.js";
import { newStep } from "./presses.js";
import { ask, askYesOrNo, paragraph, say, show, wording } from "./screens.js";
import * as tracker from "./tracker.js";

/** In percent of the window. WebGazer keeps 50 examples, which these 13 × 3 stay within. */
const CALIBRATION_DOTS = [
  ...[8, 50, 92].flatMap((y) => [8, 50, 92].map((x) => [x, y])),
  ...[29, 71].flatMap((y) => [29, 71].map((x) => [x, y])),
];
const FRAMES_PER_DOT = 3;
const VALIDATION_DOTS = [[50, 50], ...[20, 80].flatMap((y) => [20, 80].map((x) => [x, y]))];
const SETTLE_MS = 600;
const LOOK_MS = 1400;
const ACCURATE_WITHIN_PIXELS = 200;
/** @type {Record<string, string>} */
const CAMERA_ERRORS = {
  NotAllowedError: "camera_refused",
  SecurityError: "camera_refused",
  NotFoundError: "camera_none",
  OverconstrainedError: "camera_none",
};

/**
 * @param {string[]} faceModel
 * @param {boolean} mayLeave Whether to offer a reader without a camera a way out.
 * @returns {Promise<boolean>} False if they took it.
 */
export async function checkCamera(faceModel, mayLeave) {
  await ask([wording.camera_ask]);
  for (;;) {
    say(wording.camera_ask);
    try {
      await tracker.start(faceModel);
      break;
    } catch (error) {
      if (!(error instanceof DOMException)) throw error;
      const why = wording[CAMERA_ERRORS[error.name] ?? "camera_missing"];
      if (!mayLeave) await ask([why], [wording.again]);
      else if (!(await askYesOrNo([why], wording.again, wording.leave))) return false;
    }
  }
  const status = paragraph(wording.face_unseen, "question");
  document.body.classList.add("preview");
  const pressed = ask([wording.camera_place, status]);
  const button = /** @type {HTMLButtonElement} */ (document.querySelector("#stage button"));
  button.disabled = true;
  const stopListening = tracker.listen(() => {
    status.textContent = tracker.seesFace() ? wording.face_seen : wording.face_unseen;
    if (button.disabled && tracker.seesFace()) {
      button.disabled = false;
      button.focus();
    }
  });
  await pressed;
  stopListening();
  document.body.classList.remove("preview");
  return true;
}

/** @param {string} introduction */
export async function calibrate(introduction) {
  await ask([introduction]);
  await tracker.forgetCalibration();
  for (const position of CALIBRATION_DOTS) {
    const dot = showDot(position);
    dot.focus();
    newStep(() => dot.click());
    await new Promise((resolve) => dot.addEventListener("click", resolve));
    dot.disabled = true;
    const pressed = performance.now();
    for (let frames = 0; frames < FRAMES_PER_DOT; ) {
      // A picture from before the press may show the eyes still on their way.
      if ((await tracker.nextFrame()).time < pressed) continue;
      tracker.learn(centreOf(dot));
      frames++;
    }
  }
}

/**
 * The measures of jsPsych's validation trial. A dot without any gaze has an accuracy of 0.
 * @returns {Promise<Validation>}
 */
export async function validate() {
  await ask([wording.validate]);
  const dots = [];
  for (const position of VALIDATION_DOTS) {
    const dot = showDot(position);
    dot.disabled = true;
    await sleep(SETTLE_MS);
    /** @type {Point[]} */
    const errors = [];
    const target = centreOf(dot);
    const stopListening = tracker.listen(({ gaze }) => {
      if (gaze) errors.push({ x: gaze.x - target.x, y: gaze.y - target.y });
    });
    await sleep(LOOK_MS);
    stopListening();
    if (errors.length) dots.push(dotMeasures(errors));
  }
  return {
    accuracy: dots.reduce((sum, dot) => sum + dot.accuracy, 0) / VALIDATION_DOTS.length,
    offset_x: dots.length ? mean(dots.map((dot) => Math.abs(dot.x))) : null,
    offset_y: dots.length ? mean(dots.map((dot) => Math.abs(dot.y))) : null,
    spread: dots.length ? mean(dots.map((dot) => dot.spread)) : null,
  };
}

/** @param {Point[]} errors */
function dotMeasures(errors) {
  const x = mean(errors.map((error) => error.x));
  const y = mean(errors.map((error) => error.y));
  const spread = median(errors.map((error) => Math.hypot(error.x - x, error.y - y)));
  const near = errors.filter((error) => Math.hypot(error.x, error.y) <= ACCURATE_WITHIN_PIXELS);
  return { x, y, spread, accuracy: (100 * near.length) / errors.length };
}

/** @param {number[]} values Of two in the middle, it takes the greater. */
const median = (values) => [...values].sort((a, b) => a - b)[Math.floor(values.length / 2)];

/** @param {number[]} values */
const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** @param {number[]} position */
export function showDot([x, y]) {
  const dot = element("button", { className: "dot", ariaLabel: wording.next });
  Object.assign(dot.style, { left: `${x}%`, top: `${y}%` });
  show(dot);
  return dot;
}

/** @param {Element} dot */
function centreOf(dot) {
  const { x, y, width, height } = dot.getBoundingClientRect();
  return { x: x + width / 2, y: y + height / 2 };
}
