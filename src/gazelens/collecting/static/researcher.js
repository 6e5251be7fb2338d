/** The researcher's page. Its token is after the `#`, which a browser sends to no log. */

import { byId, element, sleep } from "./dom.js";
import { showGaze } from "./gaze.js";

const REFRESH_MS = 3000;
/** How the tally counts the readers with each decision. */
const DECISIONS = {
  approve: "to approve",
  review: "to review",
  wait: "waiting for advice",
  "not finished": "not finished",
  "screened out": "screened out",
};
const UNKNOWN = "–";

/** @type {Map<string, HTMLTableRowElement>} */
const rows = new Map();

/**
 * Whatever goes wrong, the error has a message that can be shown to the researcher.
 * @param {string} path
 */
async function request(path, method = "GET") {
  const token = location.hash.slice(1);
  const headers = { Authorization: `Bearer ${token}` };
  const response = await fetch(`api/${path}`, { method, headers }).catch(() => {
    throw new Error("The server cannot be reached. Is it still running?");
  });
  if (response.status === 401) {
    const problem = token
      ? "The secret token after the # in this address is wrong."
      : "This address lacks the secret token, which comes after a #.";
    throw new Error(`${problem} Open the full address that gazelens printed.`);
  }
  if (response.ok) return response;
  const refusal = await response.json().catch(() => ({}));
  throw new Error(refusal.detail ?? `The server answered with the error ${response.status}.`);
}

/** @param {Error} error */
const report = (error) => alert(error.message);

/** @param {string} reader */
async function erase(reader) {
  if (!confirm(`Erase reader ${reader} and all their data? This cannot be undone.`)) return;
  await request(`readers/${reader}`, "DELETE").catch(report);
  await refresh().catch(showFailure);
}

/** @param {string} reader */
async function openGaze(reader) {
  showGaze(reader, await (await request(`readers/${reader}/trials`)).json());
}

async function downloadApprovals() {
  const href = URL.createObjectURL(await (await request("approvals")).blob());
  element("a", { href, download: "approvals.csv" }).click();
}

/** The list is plain text, so that no spreadsheet can change an id. */
async function listApproved() {
  /** @type {Overview} */
  const { readers } = await (await request("progress")).json();
  const approved = readers.toReversed().filter(({ decision }) => decision === "approve");
  const box = /** @type {HTMLTextAreaElement} */ (byId("ids"));
  box.value = approved.flatMap((reader) => reader.platform_id ?? []).join("\n");
  box.placeholder = "No reader with a platform id is ready to approve.";
  box.hidden = false;
  box.select();
}

/**
 * Only what has changed is touched, so that a selection and the focus stay.
 * @param {HTMLElement} target
 * @param {string} text
 */
function setText(target, text) {
  if (target.textContent !== text) target.textContent = text;
}

/**
 * @param {number | null | undefined} value
 * @param {number} scale
 */
const formatted = (value, scale, unit = "%") =>
  typeof value === "number" ? `${Math.round(scale * value)}${unit}` : UNKNOWN;

/** @param {number} seconds */
function ago(seconds) {
  const words = new Intl.RelativeTimeFormat("en");
  const minutes = Math.round(seconds / 60);
  if (minutes < 1) return "just now";
  if (minutes < 90) return words.format(-minutes, "minute");
  const hours = Math.round(minutes / 60);
  return hours < 36 ? words.format(-hours, "hour") : words.format(-Math.round(hours / 24), "day");
}

/** @param {Reader} reader */
function approval({ decision, why, idle }) {
  return `${decision}: ${why}${decision === "not finished" ? `; last active ${ago(idle)}` : ""}`;
}

/** @param {Reader} reader */
const approvalStyle = ({ decision }) => (decision === "review" ? "wordy check" : "wordy");

/**
 * Each kind of tracker has its own measures.
 * @param {Reader} reader
 */
function measures({ quality }) {
  if (!quality) return UNKNOWN;
  const values = [
    ["accuracy", formatted(quality.accuracy, 1)],
    ["sampling rate", formatted(quality.sample_rate, 1, " Hz")],
    ["data loss", formatted(quality.data_loss, 100)],
    ["gaze on the text", formatted(quality.on_text, 100)],
    ["dwells per text", String(quality.dwells ?? UNKNOWN)],
    ["words with a dwell", formatted(quality.words_read, 100)],
  ];
  const known = values.filter(([, value]) => value !== UNKNOWN).map((pair) => pair.join(" "));
  return `${quality.kinds}: ${known.join(", ")}`;
}

/** @param {Reader} reader */
function advice({ quality }) {
  if (!quality) return UNKNOWN;
  return `${quality.advice}: ${quality.advice === "keep" ? "good enough" : quality.reasons}`;
}

/** @param {Reader} reader */
function textsDone({ done, given, checks }) {
  const including = `, including ${checks} attention check${checks === 1 ? "" : "s"}`;
  return `${done} of ${given}${checks ? including : ""}`;
}

/** @type {[heading: string, text: (reader: Reader) => string, style?: (reader: Reader) => string][]} */
const COLUMNS = [
  ["Reader", ({ reader }) => reader],
  ["Platform id", ({ platform_id }) => platform_id ?? UNKNOWN, () => "id"],
  ["Texts done", textsDone, ({ checks }) => (checks ? "wordy" : "")],
  ["Advice on approval", approval, approvalStyle],
  ["Correct answers", ({ quality }) => formatted(quality?.correct, 100)],
  ["Recording quality", measures, () => "wordy"],
  ["Advice for analysis", advice, ({ quality }) => `wordy ${quality?.advice ?? ""}`],
];

/** @param {Reader} reader */
function newRow({ reader }) {
  const cells = COLUMNS.map(([heading]) => {
    const cell = element("td");
    cell.dataset.heading = heading;
    return cell;
  });
  const actions = element(
    "td",
    {},
    element("button", { onclick: () => openGaze(reader).catch(report) }, "Show gaze"),
    element("button", { onclick: () => erase(reader) }, "Erase"),
  );
  return element("tr", {}, ...cells, actions);
}

/**
 * @param {Reader[]} readers The newest first.
 * @param {boolean} usesCamera
 */
function showReaders(readers, usesCamera) {
  const names = new Set(readers.map(({ reader }) => reader));
  for (const [name, row] of rows) {
    if (names.has(name)) continue;
    rows.delete(name);
    row.remove();
  }
  for (const reader of readers.toReversed()) {
    const row = rows.get(reader.reader) ?? newRow(reader);
    if (!rows.has(reader.reader)) byId("readers").prepend(row);
    rows.set(reader.reader, row);
    for (const [column, [, text, style]] of COLUMNS.entries()) {
      setText(row.cells[column], text(reader));
      row.cells[column].className = style?.(reader) ?? "";
    }
  }
  byId("table").hidden = !readers.length;
  const tally = Object.entries(DECISIONS).flatMap(([name, label]) => {
    const number = readers.filter(({ decision }) => decision === name).length;
    return number ? `${number} ${label}` : [];
  });
  const reminder = " Poor tracking is not a reader's fault, so do not withhold pay for it.";
  const readersSoFar = `Readers so far: ${tally.join(", ")}.${usesCamera ? reminder : ""}`;
  setText(byId("tally"), tally.length ? readersSoFar : "Nobody has taken part yet.");
}

/** @param {PlanWording | null} plan There is none while the page is out of date. */
function showPlan(plan, places = "") {
  setText(byId("answer"), plan?.headline ?? "Fix the problem above to get advice on recruiting.");
  setText(byId("places"), places);
  const paragraphs = (plan?.plans ?? []).map(([name, text]) =>
    element("p", {}, element("b", {}, `${name}: `), text),
  );
  if (plan?.allowance) paragraphs.unshift(element("p", {}, plan.allowance));
  const text = paragraphs.map((paragraph) => paragraph.textContent).join("");
  if (byId("summary").textContent !== text) byId("summary").replaceChildren(...paragraphs);
}

async function refresh() {
  /** @type {Overview} */
  const overview = await (await request("progress")).json();
  const { study, problem, plan, places, readers, uses_camera } = overview;
  setText(byId("study"), study);
  setText(byId("problem"), problem && `${problem} Every trial is still saved in the database.`);
  showPlan(plan, places);
  showReaders(readers, uses_camera);
}

/** @param {Error} error */
function showFailure(error) {
  setText(byId("problem"), error.message);
  showPlan(null);
}

byId("headings").append(...COLUMNS.map(([heading]) => element("th", {}, heading)), element("td"));
byId("export").onclick = () => downloadApprovals().catch(report);
byId("list").onclick = () => listApproved().catch(report);
for (;;) {
  await refresh().catch(showFailure);
  await sleep(REFRESH_MS);
}
