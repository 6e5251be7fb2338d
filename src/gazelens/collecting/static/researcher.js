/** The researcher's page. Its token is after the `#`, which a browser sends to no log. */

import { byId, element, sleep } from "./dom.js";
import { showGaze } from "./gaze.js";

const REFRESH_MS = 3000;
const APPROVAL_COLUMN = 3;
const ADVICE_COLUMN = 9;

/** @type {Map<string, HTMLTableRowElement>} */
const rows = new Map();

/** @param {string} path */
async function request(path, method = "GET") {
  const headers = { Authorization: `Bearer ${location.hash.slice(1)}` };
  const response = await fetch(`api/${path}`, { method, headers });
  if (response.status === 401) {
    throw new Error("The token is wrong. Open the whole address that the server printed.");
  }
  if (!response.ok) throw new Error((await response.json()).detail);
  return response;
}

/** @param {string} reader */
async function erase(reader) {
  if (!confirm(`Erase ${reader} and all their recordings? This cannot be undone.`)) return;
  await request(`readers/${reader}`, "DELETE").catch(alert);
  await refresh();
}

/** @param {string} reader */
async function openGaze(reader) {
  showGaze(reader, await (await request(`readers/${reader}/trials`)).json());
}

async function downloadApprovals() {
  const href = URL.createObjectURL(await (await request("approvals")).blob());
  element("a", { href, download: "approvals.csv" }).click();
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
  typeof value === "number" ? `${Math.round(scale * value)}${unit}` : "–";

/** @param {Reader} reader */
function cellsOf(reader) {
  const { quality } = reader;
  const minutes = Math.max(0, Math.round((Date.now() / 1000 - reader.seen) / 60));
  const seen = minutes ? `seen ${minutes} min ago` : "active";
  const advice = quality && quality.advice !== "keep" ? `: ${quality.reasons}` : "";
  return [
    reader.reader,
    reader.platform_id ?? "–",
    `${reader.done} of ${reader.given}`,
    `${reader.decision}: ${reader.decision === "not finished" ? seen : reader.why}`,
    formatted(quality?.correct, 100),
    formatted(quality?.accuracy, 1),
    formatted(quality?.sample_rate, 1, " Hz"),
    formatted(quality?.data_loss, 100),
    formatted(quality?.on_text, 100),
    (quality?.advice ?? "–") + advice,
  ];
}

/** @param {Reader} reader */
function newRow(reader) {
  const actions = element(
    "td",
    {},
    element("button", { onclick: () => openGaze(reader.reader).catch(alert) }, "Gaze"),
    element("button", { onclick: () => erase(reader.reader) }, "Erase"),
  );
  return element("tr", {}, ...cellsOf(reader).map(() => element("td")), actions);
}

/** @param {Reader[]} readers The newest first. */
function showReaders(readers) {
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
    for (const [column, text] of cellsOf(reader).entries()) setText(row.cells[column], text);
    row.cells[APPROVAL_COLUMN].className = `wordy ${reader.decision === "review" ? "check" : ""}`;
    row.cells[ADVICE_COLUMN].className = `wordy ${reader.quality?.advice ?? ""}`;
  }
  byId("table").hidden = !readers.length;
}

/** @param {Overview} overview */
function showRecruitment({ course, items, readers }) {
  const [fewest, most] = course.usable;
  const answer = course.more
    ? `Recruit about ${course.more} more.`
    : "The study has enough readers.";
  setText(byId("answer"), answer);
  setText(
    byId("summary"),
    `An item needs ${course.needed} usable readers, ${course.basis}, and has ` +
      `${fewest === most ? most : `${fewest} to ${most}`}. ` +
      `Items that have enough: ${course.complete} of ${items}. ` +
      "Disturbed trials, and readers whose gaze is to be dropped, do not count.",
  );
  const tally = ["approve", "review", "not finished", "screened out"].map(
    (name) => `${name} ${readers.filter(({ decision }) => decision === name).length}`,
  );
  setText(
    byId("tally"),
    `Readers: ${tally.join(", ")}. Poor tracking is no reason to withhold pay.`,
  );
}

async function refresh() {
  try {
    /** @type {Overview} */
    const overview = await (await request("progress")).json();
    setText(byId("study"), overview.study);
    const { problem } = overview;
    setText(byId("problem"), problem ? `The study folder is out of date. ${problem}` : "");
    showRecruitment(overview);
    showReaders(overview.readers);
  } catch (error) {
    // `request` throws plain errors. A failed `fetch` throws a TypeError.
    const refused = error instanceof Error && error.name === "Error";
    setText(byId("problem"), refused ? error.message : "The server cannot be reached.");
  }
}

byId("export").onclick = () => downloadApprovals().catch(alert);
for (;;) {
  await refresh();
  await sleep(REFRESH_MS);
}
