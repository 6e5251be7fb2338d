/** One item: its instruction, the text with gaze recorded, the answer, and any marks. */

import { showDot } from "./calibration.js";
import { watchForDisturbances } from "./disturbances.js";
import { sleep } from "./dom.js";
import { showPages, wordsOf } from "./pages.js";
import { ask, askForText, paragraph, phrase, wording } from "./screens.js";
import * as tracker from "./tracker.js";

const OPENING_DOT_MS = 700;
/** Where a text begins, in percent of the window. */
const OPENING_DOT = { ltr: [9, 15], rtl: [91, 15] };
const ANSWER_CHARACTERS_IN_HEADING = 80;

/**
 * @param {Item} item
 * @param {number} total
 * @param {Experiment} experiment
 * @param {() => Promise<unknown>} announce Tells the server. The text shows only after that.
 */
export async function readText(item, total, experiment, announce) {
  const questionShown = item.task === "normal_reading" ? "" : (item.question ?? "");
  const progress = phrase("progress", { number: item.number, total });
  await ask([
    paragraph(item.practice ? wording.practice : progress, "aside"),
    ...(item.seen ? [wording.reread] : []),
    phrase(item.task, { choices: item.choices.join(", ") }),
    paragraph(questionShown, "question"),
  ]);
  const dot = showDot(OPENING_DOT[item.direction]);
  dot.disabled = true;
  const waits = [sleep(OPENING_DOT_MS)];
  if (!experiment.preview) waits.push(tracker.nextFrame().then(announce));
  await Promise.all(waits);
  return record(item, questionShown, experiment);
}

/**
 * A page that is laid out anew, after a resize or a zoom, counts as another page. A frame arrives
 * some time after it was filmed, and goes with the page that showed then.
 * @param {Item} item
 * @param {string} heading
 * @param {Experiment} experiment
 * @returns {Promise<Recording>}
 */
async function record(item, heading, experiment) {
  /** @type {Recording} */
  const recording = { duration: 0, pages: [], samples: [], cut: false, disturbed: [] };
  const { pages, samples } = recording;
  const start = performance.now();
  /** @type {{time: number, page: number, settled: boolean}[]} */
  const turns = [];
  const disturbances = experiment.preview ? null : watchForDisturbances();

  const stopListening = tracker.listen(({ time, gaze }) => {
    const turn = turns.findLast((candidate) => candidate.time <= time);
    recording.cut ||= samples.length === experiment.most_samples;
    if (!turn || recording.cut) return;
    const isValid = gaze !== null && turn.settled && disturbances?.isInView();
    const { x, y } = isValid ? gaze : { x: null, y: null };
    samples.push([Math.round(10 * (time - start)) / 10, x, y, turn.page]);
  });
  /** @param {Box[] | null} boxes */
  const onPage = (boxes) => {
    let page = turns.at(-1)?.page ?? 0;
    if (boxes !== null && !recording.cut) {
      page = pages.findIndex((earlier) => String(earlier) === String(boxes));
      const isNew = page < 0;
      if (isNew && pages.length === experiment.most_pages) {
        recording.cut = true;
      } else if (isNew) {
        page = pages.length;
        pages.push(boxes);
      }
    }
    turns.push({ time: performance.now(), page, settled: boxes !== null });
  };
  const mode = item.task === "information_seeking" ? "search" : "read";
  await showPages(item, heading, wordsOf(item), mode, onPage);
  stopListening();
  const duration = Math.round(performance.now() - start);
  return { ...recording, duration, disturbed: disturbances?.end() ?? [] };
}

/** @param {Item} item */
export async function answerTo({ question, choices }) {
  if (choices.length) {
    const prompt = question ? paragraph(question, "question") : wording.choose;
    return choices[await ask([prompt], choices)];
  }
  return question ? await askForText(question) : null;
}

/**
 * @param {Item} item
 * @param {string} answer
 */
export async function markWords(item, answer) {
  const words = wordsOf(item);
  for (const word of words) {
    Object.assign(word, { role: "button", ariaPressed: "false", tabIndex: 0 });
    word.onclick = () => {
      word.ariaPressed = String(word.ariaPressed === "false");
    };
  }
  const shortAnswer = answer.slice(0, ANSWER_CHARACTERS_IN_HEADING);
  const heading = `${wording.mark} ${item.question ?? ""} — ${shortAnswer}`;
  await showPages(item, heading, words, "mark");
  return words.flatMap((word, number) => (word.ariaPressed === "true" ? [number] : []));
}
