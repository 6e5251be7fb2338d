/** The page's start: who is this, which visit is theirs, and how it ends. */

import { byId, element } from "./dom.js";
import { guardPresses } from "./presses.js";
import {
  askYesOrNo,
  banner,
  enter,
  lastScreen,
  paragraph,
  phrase,
  Stop,
  say,
  wording,
} from "./screens.js";
import { call } from "./server.js";
import { runStates } from "./states.js";
import * as tracker from "./tracker.js";
import { Visit } from "./visit.js";

/** The same as `ID_PATTERN` in `visits.py`. */
const ID_PATTERN = /^[\p{L}\p{N}_.@+=:-]{1,100}$/u;
const TOUCH_ONLY = "(any-pointer: coarse) and (any-hover: none)";

/** @param {string} label */
const reloadButton = (label) =>
  element("button", { className: "main", onclick: () => location.reload() }, label);

/**
 * A plus sign in an id is no space. An unfilled placeholder is no id.
 * @param {Experiment} experiment
 */
function platformId({ id_parameter, needs_id }) {
  const parameters = new URLSearchParams(location.search.replaceAll("+", "%2B"));
  const id = parameters.get(id_parameter)?.trim() || null;
  const isValid = id === null ? !needs_id : ID_PATTERN.test(id);
  if (!isValid) throw new Stop(wording.bad_link, false);
  return id;
}

/** @param {Experiment} experiment */
function checkDevice({ preview }) {
  if (!isSecureContext) throw new Stop(wording.insecure, false);
  if (preview) return;
  if (matchMedia(TOUCH_ONLY).matches) throw new Stop(wording.phone, false);
  const canTimeFrames = "requestVideoFrameCallback" in HTMLVideoElement.prototype;
  if (!(canTimeFrames && navigator.locks)) throw new Stop(wording.old_browser, false);
}

/**
 * Without an id, the computer may be shared, so another tab's visit may be someone else's.
 * @param {string} key
 * @param {string | null} id
 */
async function findVisit(key, id) {
  const inThisTab = Visit.ofThisTab(key);
  const latest = Visit.ofThisBrowser(key);
  if (id && latest) return latest;
  if (inThisTab) return inThisTab;
  if (latest) {
    enter("resume");
    if (await askYesOrNo([wording.resume], wording.resume_yes, wording.resume_no)) return latest;
  }
  enter("consent");
  const title = element("h1", {}, wording.title);
  const agrees = await askYesOrNo([title, wording.consent], wording.agree, wording.decline);
  if (!agrees) return null;
  // Another tab may have given this id's consent meanwhile.
  const begunElsewhere = id ? Visit.ofThisBrowser(key) : null;
  return begunElsewhere ?? Visit.begin(key, id);
}

/**
 * @param {string} message
 * @param {Exit} exit
 * @param {string} label Of its link.
 * @param {HTMLElement[]} moreButtons
 */
function leave(message, { url, code }, label, moreButtons = []) {
  const codeLine = code ? [paragraph(phrase("code", { code }), "question")] : [];
  const link = url ? [element("a", { href: url }, label)] : [];
  lastScreen([message, ...codeLine], [...link, ...moreButtons]);
}

/** @param {Experiment} experiment */
async function run(experiment) {
  const id = platformId(experiment);
  checkDevice(experiment);
  const visit = await findVisit(`gazelens/${experiment.name}/${id ?? ""}`, id);
  if (!visit) return leave(wording.declined, experiment.declined, wording.go_back);
  say();
  await visit.claim(() => {
    lastScreen([wording.other_tab], [reloadButton(wording.use_this_tab)]);
    tracker.stop();
  });
  await visit.flush();

  const ending = await runStates(experiment, visit);
  const startAnew = () => {
    visit.forget();
    location.reload();
  };
  const moreButtons = id ? [] : [element("button", { onclick: startAnew }, wording.new_visit)];
  if (ending.kind === "finished") leave(wording.thanks, ending, wording.complete, moreButtons);
  else leave(wording.screened_out, ending, wording.go_back, moreButtons);
}

/** @param {unknown} error */
function showError(error) {
  const stop = error instanceof Stop ? error : new Stop(phrase("failed", { reason: `${error}` }));
  lastScreen([stop.message], stop.mayRetry ? [reloadButton(wording.again)] : []);
}

if (location.hostname === "127.0.0.1") {
  location.hostname = "localhost"; // WebGazer raises an alert under the other name.
} else {
  // A page that Back brings out of the browser's memory would go on recording a text.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) location.reload();
  });
  guardPresses();
  const experiment = /** @type {Experiment} */ (await call("experiment"));
  Object.assign(wording, experiment.wording);
  Object.assign(document.documentElement, { lang: wording.language, dir: wording.direction });
  document.title = wording.title;
  byId("small").textContent = wording.window_small;
  if (experiment.preview) banner(wording.preview);
  await run(experiment).catch(showError).finally(tracker.stop);
}
