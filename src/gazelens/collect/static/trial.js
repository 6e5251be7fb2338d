/** One item: its instruction, the text with gaze recorded, the answer, and any marks. */

import { showDot } from "./calibration.js";
import { watchForDisturbances } from "./disturbances.js";
import { sleep } from "./dom.js";
import { showPages, wordsOf } from "./pages.js";
import { ask, askForText, paragraph, phrase, wording } from "./screens.js";
import * as tracker from "./tracker.js";

const OPENING_DOT_MS = 700;

/**
 * @param {Item} item
 * @param {number} total
 * @param {Experiment} experiment
 * @param {() => Promise<unknown>} announce Tells the server. The text shows only after that.
 */
export async function readText(item, total, experiment, announce) {
  const known = (item.task !== "normal_reading" && item.question) || "";
  const progress = phrase("progress", { number: item.number, total });
  await ask([
    paragraph(item.practice ? wording.practice : progress, "aside"),
    ...(item.seen ? [wording.reread] : []),
    phrase(item.task, { choices: item.choices.join(", ") }),
    paragraph(known, "question"),
  ]);
  showDot([item.direction === "rtl" ? 91 : 9, 15]).disabled = true;
  await Promise.all([
    sleep(OPENING_DOT_MS),
    experiment.preview || tracker.nextFrame().then(announce),
  ]);
  return record(item, known, experiment);
}

/**
 * A page that is laid out anew, after a resize or a zoom, counts as another page. A frame arrives
 * some time after it was filmed, and goes with the page that showed then.
 * @param {Item} item
 * @param {string} heading
 * @param {Experiment} limits
 * @returns {Promise<Recording>}
 */
async function record(item, heading, limits) {
  /** @type {Recording} */
  const recording = { duration: 0, pages: [], samples: [], cut: false, disturbed: [] };
  const { pages, samples } = recording;
  const start = performance.now();
  /** @type {{time: number, page: number, settled: boolean}[]} */
  const turns = [];
  const watch = limits.preview ? null : watchForDisturbances();

  const end = tracker.listen(({ time, gaze }) => {
    const turn = turns.findLast((own) => own.time <= time);
    recording.cut ||= samples.length === limits.most_samples;
    if (!turn || recording.cut) return;
    const { x, y } = (turn.settled && watch?.isInView() && gaze) || { x: null, y: null };
    samples.push([Math.round(10 * (time - start)) / 10, x, y, turn.page]);
  });
  /** @param {Box[] | null} boxes */
  const onPage = (boxes) => {
    let page = turns.at(-1)?.page ?? 0;
    if (boxes !== null && !recording.cut) {
      page = pages.findIndex((own) => String(own) === String(boxes));
      recording.cut = page < 0 && pages.length === limits.most_pages;
      if (page < 0 && !recording.cut) page = pages.push(boxes) - 1;
    }
    turns.push({ time: performance.now(), page, settled: boxes !== null });
  };
  const mode = item.task === "information_seeking" ? "search" : "read";
  await showPages(item, heading, wordsOf(item), mode, onPage);
  end();
  const duration = Math.round(performance.now() - start);
  return { ...recording, duration, disturbed: watch?.end() ?? [] };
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
  const heading = `${wording.mark} ${item.question ?? ""} — ${answer.slice(0, 80)}`;
  await showPages(item, heading, words, "mark");
  return words.flatMap((word, number) => (word.ariaPressed === "true" ? [number] : []));
}
