/** The tracker that follows the eyes through a camera, and its replacement when there is none. */

import { calibrate, findFace, startCamera, validate } from "./calibration.js";
import * as camera from "./camera.js";
import { isInView } from "./disturbances.js";
import { element, sleep } from "./dom.js";
import { showDot } from "./dots.js";
import { banner, wording } from "./screens.js";

const CALIBRATION_TRIES = 3;
const OPENING_DOT_MS = 700;
/** Where a text begins, in percent of the window. */
const OPENING_DOT = { ltr: [9, 15], rtl: [91, 15] };
const FACE_LOST_MS = 2000;
const CHECK_EVERY_MS = 250;

/** @type {number | null} Texts since the last calibration; null before this page's first. */
let sinceCalibration = null;
let hasFoundFace = false;

/** @type {Tracker} */
export const webcam = {
  name: "webcam",
  nextStep({ experiment, stored }) {
    const hasTexts = stored.left.length > 0;
    if (!hasTexts && stored.validated) return null;
    if (!hasFoundFace || camera.hasStalled()) return STEPS.camera;
    if (sinceCalibration === null) return STEPS.calibration;
    // The last validation is to measure the calibration that the texts were read with.
    if (!hasTexts) return STEPS.validation;
    const isStale = !camera.isCalibrated() || sinceCalibration >= experiment.recalibrate_every;
    return isStale ? STEPS.calibration : null;
  },
  async open(passage) {
    await Promise.all([showOpeningDot(passage), camera.nextFrame()]);
  },
  word: plainWord,
  record: recordGaze,
};

/**
 * Shows the texts as for a webcam, and records no gaze.
 * @param {Disturbance[]} lacks
 * @returns {Tracker}
 */
export const withoutCamera = (lacks) => ({
  name: "webcam",
  lacks,
  nextStep: () => null,
  open: showOpeningDot,
  word: plainWord,
  record: () => ({ end: () => ({ tracker: "webcam", disturbed: lacks }) }),
});

/** @type {Record<"camera" | "calibration" | "validation", Step>} */
const STEPS = {
  async camera({ experiment }) {
    if (camera.hasStalled()) throw new camera.Failure("camera_stopped");
    if (!camera.isRunning()) await startCamera(experiment.face_model);
    await findFace();
    hasFoundFace = true;
  },

  async calibration({ experiment, visit, stored }) {
    let introduction = sinceCalibration === null ? wording.calibrate : wording.recalibrate;
    sinceCalibration = null;
    for (let tries = 1; ; tries++) {
      await calibrate(introduction);
      if (!stored.left.length) break;
      const validation = await validateFace();
      await visit.send(`visit/validations/${crypto.randomUUID()}`, validation);
      if (validation.accuracy >= experiment.min_accuracy) break;
      introduction = wording.poor;
      if (tries < CALIBRATION_TRIES) continue;
      if (experiment.tracker === "webcam_or_mouse") throw new camera.Failure("poor");
      if (!stored.has_read && experiment.screen_out.includes("poor_calibration")) {
        await visit.send("visit/screening", { reason: "poor_calibration" });
      }
      break;
    }
    sinceCalibration = 0;
  },

  async validation({ visit }) {
    await visit.send("visit/validations/last", await validateFace());
  },
};

/** If this fails, a new try begins with the camera's picture. */
async function validateFace() {
  hasFoundFace = false;
  const validation = await validate();
  hasFoundFace = true;
  return validation;
}

/** @param {string} word */
function plainWord(word) {
  return element("span", {}, word);
}

/** @param {Passage} passage */
async function showOpeningDot({ direction }) {
  showDot(OPENING_DOT[direction]);
  await sleep(OPENING_DOT_MS);
}

/**
 * @param {(frame: Frame) => void} add
 * @returns {Recorder}
 */
function recordGaze(add) {
  /** @type {Set<Disturbance>} */
  const disturbed = new Set();
  let faceLastSeen = performance.now();

  function check() {
    const now = performance.now();
    const stalled = camera.hasStalled();
    if (document.hidden || stalled || camera.seesFace()) faceLastSeen = now;
    const faceless = now - faceLastSeen > FACE_LOST_MS;
    if (stalled) disturbed.add("camera_lost");
    if (faceless) disturbed.add("face_lost");
    if (stalled) banner(wording.camera_lost);
    else if (faceless) banner(wording.face_unseen);
    else banner("");
  }

  const timer = setInterval(check, CHECK_EVERY_MS);
  const stopListening = camera.listen(({ time, point }) =>
    add({ time, point: isInView() ? point : null }),
  );
  return {
    end() {
      check();
      clearInterval(timer);
      stopListening();
      banner("");
      if (camera.hasWindowMoved()) disturbed.add("resized");
      sinceCalibration = (sinceCalibration ?? 0) + 1;
      return { tracker: "webcam", disturbed: [...disturbed] };
    },
  };
}
