/**
 * A visit as a sequence of states. Each is chosen from what the server and this browser have
 * stored, so a reload at any moment finds the right one.
 */

import { Failure } from "./camera.js";
import { markWords } from "./marking.js";
import { ask, askAboutReader, enter, say, wording } from "./screens.js";
import { Refused } from "./server.js";
import { offerWaysOn, trackerOf } from "./trackers.js";
import { answerTo, introduce, readText } from "./trial.js";

/**
 * @param {Context} context
 * @returns {Step}
 */
function nextState(context) {
  const { experiment, visit, stored, draft, tracker } = context;
  if (draft) {
    if (draft.answer === undefined) return STATES.answer;
    return experiment.mark && draft.answer !== null && !draft.marks ? STATES.marks : STATES.upload;
  }
  if (!stored.has_read && experiment.ask.length && !stored.has_answered) return STATES.about;
  if (!stored.has_read && !visit.load("instructed")) return STATES.instructions;
  return tracker.nextStep(context) ?? (stored.left.length ? STATES.reading : STATES.end);
}

/** @satisfies {Record<string, Step>} */
const STATES = {
  async about({ experiment, visit }) {
    await visit.send("visit/about", await askAboutReader(experiment.ask));
  },

  async instructions({ experiment, visit }) {
    for (const page of experiment.instructions) await ask([page]);
    visit.store("instructed", true);
  },

  async reading(context) {
    const { experiment, visit, stored, tracker } = context;
    const [item] = stored.left;
    await introduce(item, stored.total, tracker);
    // Meanwhile the window may have changed, or the camera stopped.
    if (tracker.nextStep(context)) return;
    await tracker.open(item);
    const showing = crypto.randomUUID();
    await visit.request("PUT", `visit/trials/${item.position}/showings/${showing}`);
    const recording = await readText(item, tracker, experiment);
    addToDraft(context, { ...recording, visit: stored.visit, item: item.item, showing });
  },

  async answer(context) {
    addToDraft(context, { answer: await answerTo(context.stored.left[0]) });
  },

  async marks(context) {
    const marks = await markWords(context.stored.left[0], context.draft?.answer ?? "");
    addToDraft(context, { marks, confirmed_no_marks: marks.length === 0 });
  },

  /** If the samples are refused, as by a proxy's limit on size, the answer goes without them. */
  async upload({ visit, stored, draft, tracker }) {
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
    const news = upload.disturbed.filter((kind) => !tracker.lacks?.includes(kind));
    if (news.length) await ask(news.map((kind) => wording[kind]));
  },

  async end({ visit }) {
    await visit.request("PUT", "visit/end");
  },
};

/** After these the server has nothing new to tell. Asking for an answer thus needs no network. */
const LOCAL_STATES = ["reading", "answer", "marks", "instructions"];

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
  if (stored.ending) return stored.ending;
  const tracker = await trackerOf(experiment, visit);
  document.body.dataset.tracker = tracker.name;
  /** @type {Context} */
  const context = { experiment, visit, stored, tracker, draft: null };
  for (;;) {
    const { ending, left } = context.stored;
    if (ending) return ending;
    const draft = visit.load("draft");
    const isOfNextText = draft !== null && draft.position === left[0]?.position;
    context.draft = isOfNextText ? draft.reading : null;
    const state = nextState(context);
    enter(state.name);
    try {
      await state(context);
      if (LOCAL_STATES.includes(state.name)) continue;
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      enter("camera_failed");
      await offerWaysOn(context, error);
    }
    say();
    context.stored = await progress();
  }
}
