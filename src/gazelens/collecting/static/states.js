/**
 * A visit as a sequence of states. Each is chosen from what the server has stored and what this
 * page has done since it loaded, so a reload at any moment finds the right one.
 */

import { calibrate, checkCamera, validate } from "./calibration.js";
import { ask, askAboutReader, enter, say, wording } from "./screens.js";
import { Refused } from "./server.js";
import * as tracker from "./tracker.js";
import { answerTo, markWords, readText } from "./trial.js";

const CALIBRATION_TRIES = 3;

/**
 * @typedef {object} Context
 * @property {Experiment} experiment
 * @property {import("./visit.js").Visit} visit
 * @property {Progress} stored
 * @property {Draft | null} draft A reading of the next text that has not been sent.
 * @property {boolean} instructed
 * @property {number | null} sinceCalibration Texts since the last; null before this page's first.
 */

/** @param {Context} context */
function nextState({ experiment, stored, draft, instructed, sinceCalibration }) {
  const [item] = stored.left;
  if (draft) {
    if (draft.answer === undefined) return "answer";
    return experiment.mark && draft.answer !== null && !draft.marks ? "marks" : "upload";
  }
  if (!item && (stored.validated || experiment.preview)) return "end";
  if (!stored.has_read && experiment.ask.length && !stored.has_answered) return "about";
  if (!stored.has_read && !instructed) return "instructions";
  if (experiment.preview) return "reading";
  if (!tracker.isRunning()) return "camera";
  // The last validation is to measure the calibration that the texts were read with.
  const isStale =
    item && (!tracker.isCalibrated() || (sinceCalibration ?? 0) >= experiment.recalibrate_every);
  if (sinceCalibration === null || isStale) return "calibration";
  return item ? "reading" : "validation";
}

/** @type {Record<ReturnType<typeof nextState>, (context: Context) => Promise<unknown>>} */
const STATES = {
  async about({ experiment, visit }) {
    await visit.send("visit/about", await askAboutReader(experiment.ask));
  },

  async instructions(context) {
    for (const page of context.experiment.instructions) await ask([page]);
    context.instructed = true;
  },

  async camera(context) {
    const mayLeave = mayScreenOut(context, "no_camera");
    if (!(await checkCamera(context.experiment.face_model, mayLeave))) {
      await context.visit.send("visit/screening", { reason: "no_camera" });
    }
  },

  async calibration(context) {
    const { experiment, visit, stored } = context;
    let introduction = context.sinceCalibration === null ? wording.calibrate : wording.recalibrate;
    context.sinceCalibration = 0;
    for (let tries = 0; tries < CALIBRATION_TRIES; tries++) {
      await calibrate(introduction);
      if (!stored.left.length) return;
      const validation = await validate();
      await visit.send(`visit/validations/${crypto.randomUUID()}`, validation);
      if (validation.accuracy >= experiment.min_accuracy) return;
      introduction = wording.poor;
    }
    if (mayScreenOut(context, "poor_calibration")) {
      await visit.send("visit/screening", { reason: "poor_calibration" });
    }
  },

  async reading(context) {
    const { experiment, visit, stored } = context;
    const [item] = stored.left;
    const showing = crypto.randomUUID();
    const announce = () =>
      visit.request("PUT", `visit/trials/${item.position}/showings/${showing}`);
    const recording = await readText(item, stored.total, experiment, announce);
    addToDraft(context, { ...recording, visit: stored.visit, item: item.item, showing });
    if (context.sinceCalibration !== null) context.sinceCalibration++;
  },

  async answer(context) {
    addToDraft(context, { answer: await answerTo(context.stored.left[0]) });
  },

  async marks(context) {
    addToDraft(context, {
      marks: await markWords(context.stored.left[0], context.draft?.answer ?? ""),
    });
  },

  /** If the gaze is refused, as by a proxy's limit on size, the answer goes without it. */
  async upload({ visit, stored, draft }) {
    const path = `visit/trials/${stored.left[0].position}`;
    const upload = { marks: null, .../** @type {Draft} */ (draft) };
    say();
    try {
      await visit.request("PUT", path, upload).catch((error) => {
        if (!(error instanceof Refused) || error.code === "unknown") throw error;
        upload.disturbed = [...upload.disturbed, "gaze_refused"];
        const pages = [upload.pages[0].slice(0, 1)];
        return visit.request("PUT", path, { ...upload, samples: [], pages });
      });
    } finally {
      visit.store("draft", null);
    }
    if (upload.disturbed.length) await ask(upload.disturbed.map((kind) => wording[kind]));
    if (tracker.hasStalled()) await new Promise(() => location.reload()); // Never resolves.
  },

  async validation({ visit }) {
    await visit.send("visit/validations/last", await validate());
  },

  async end({ visit }) {
    await visit.request("PUT", "visit/end");
  },
};

/**
 * Nobody is sent away once they have begun to read.
 * @param {Context} context
 * @param {Experiment["screen_out"][number]} reason
 */
const mayScreenOut = ({ experiment, stored }, reason) =>
  !stored.has_read && experiment.screen_out.includes(reason);

/**
 * @param {Context} context
 * @param {Partial<Draft>} added
 */
function addToDraft(context, added) {
  context.draft = /** @type {Draft} */ ({ ...context.draft, ...added });
  const { position } = context.stored.left[0];
  context.visit.store("draft", { position, reading: context.draft });
}

/**
 * Go through the states until the visit has ended.
 * @param {Experiment} experiment
 * @param {import("./visit.js").Visit} visit
 */
export async function runStates(experiment, visit) {
  const progress = async () => /** @type {Progress} */ (await visit.request("GET", "visit"));
  const stored = await progress();
  /** @type {Context} */
  const context = {
    experiment,
    visit,
    stored,
    draft: null,
    instructed: false,
    sinceCalibration: null,
  };
  for (;;) {
    const { ending, left } = context.stored;
    if (ending) return ending;
    const draft = visit.load("draft");
    const isOfNextText = draft !== null && draft.position === left[0]?.position;
    context.draft = isOfNextText ? draft.reading : null;
    const state = nextState(context);
    enter(state);
    await STATES[state](context);
    // An answer is asked for at once, and needs no network.
    if (!["reading", "answer", "marks", "instructions"].includes(state)) {
      say();
      context.stored = await progress();
    }
  }
}
