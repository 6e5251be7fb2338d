/** The page's start: who is this, which visit is theirs, and how it ends. */

import { canTimeFrames } from "./camera.js";
import { byId, element } from "./dom.js";
import { leaveButton, platform, reloadButton, Stop, showExit, showStop } from "./exits.js";
import { guardPresses } from "./presses.js";
import { askYesOrNo, enter, lastScreen, phrase, say, setUpScreens, wording } from "./screens.js";
import { call } from "./server.js";
import { runStates } from "./states.js";
import { Visit } from "./visit.js";

/** The same as `ID_PATTERN` in `visits.py`. */
const ID_PATTERN = /^[\p{L}\p{N}_.@+=:-]{1,100}$/u;
const TOUCH_ONLY = "(any-pointer: coarse) and (any-hover: none)";
/**
 * Ends the address during a visit without an id. A browser takes the same address, entered anew,
 * for a reload; this makes the two differ.
 */
const ON_A_VISIT = "#visit";

/** @param {string} fragment */
const setFragment = (fragment) =>
  history.replaceState(null, "", location.href.split("#")[0] + fragment);

function startAfresh() {
  setFragment("");
  location.reload();
}

/**
 * A plus sign in an id stays a plus sign. A placeholder that was not filled in is refused.
 * @param {Experiment} experiment
 */
function platformId({ id_parameter, needs_id }) {
  const parameters = new URLSearchParams(location.search.replaceAll("+", "%2B"));
  const id = parameters.get(id_parameter)?.trim() || null;
  const isValid = id === null ? !needs_id : ID_PATTERN.test(id);
  if (!isValid) throw new Stop(wording.bad_link, "final");
  return id;
}

/** @param {Experiment} experiment */
function checkDevice({ preview, tracker }) {
  if (!isSecureContext) throw new Stop(wording.insecure, "final");
  if (!preview && matchMedia(TOUCH_ONLY).matches) throw new Stop(wording.phone, "final");
  const needsFrames = tracker === "webcam" && !preview;
  if (!navigator.locks || (needsFrames && !canTimeFrames()))
    throw new Stop(wording.old_browser, "final");
}

/**
 * Without an id, the computer may be shared. Only a reload is then sure to be by the same person.
 * @param {string} key
 * @param {string | null} id
 */
async function earlierVisit(key, id) {
  const inThisTab = Visit.ofThisTab(key);
  const latest = Visit.ofThisBrowser(key);
  if (id) return latest ?? inThisTab;
  const [arrival] = /** @type {PerformanceNavigationTiming[]} */ (
    performance.getEntriesByType("navigation")
  );
  const isReload = (arrival?.type ?? "reload") === "reload";
  if (inThisTab && isReload && location.hash === ON_A_VISIT) return inThisTab;
  setFragment("");
  const visit = inThisTab ?? latest;
  if (!visit) return null;
  enter("resume");
  return (await askYesOrNo([wording.resume], wording.resume_yes, wording.resume_no)) ? visit : null;
}

/**
 * Gives null if the reader declines.
 * @param {string} key
 * @param {string | null} id
 */
async function newVisit(key, id) {
  say();
  await call(id ? `admission?platform_id=${encodeURIComponent(id)}` : "admission");
  enter("consent");
  const title = element("h1", {}, wording.title);
  const agrees = await askYesOrNo([title, wording.consent], wording.agree, wording.decline);
  if (!agrees) return null;
  // Another tab may have given this id's consent meanwhile.
  const begunElsewhere = id ? Visit.ofThisBrowser(key) : null;
  return begunElsewhere ?? Visit.begin(key, id);
}

/** @param {Experiment} experiment */
async function run(experiment) {
  const id = platformId(experiment);
  checkDevice(experiment);
  const key = `gazelens/${experiment.name}/${id ?? ""}`;
  const visit = (await earlierVisit(key, id)) ?? (await newVisit(key, id));
  if (!visit) return showExit(wording.declined, experiment.declined);
  say();
  if (!id) setFragment(ON_A_VISIT);
  await visit.claim(() =>
    lastScreen([wording.other_tab], [reloadButton(wording.use_this_tab, "main")]),
  );
  await visit.flush();

  const ending = await runStates(experiment, visit);
  // This forgets nothing: the visit and its code stay until someone else has consented.
  const more = id ? [] : [element("button", { onclick: startAfresh }, wording.new_visit)];
  if (ending.kind !== "finished") return showExit(wording.screened_out, ending, more);
  showExit(
    experiment.preview ? wording.preview_end : wording.thanks,
    ending,
    more,
    wording.complete,
  );
}

/** @param {unknown} error */
function showError(error) {
  if (error instanceof Stop) return showStop(error);
  console.error(error);
  showStop(new Stop(phrase("failed", { reason: wording.failed_in_page })));
}

if (location.hostname === "127.0.0.1") {
  location.hostname = "localhost"; // WebGazer raises an alert under the other name.
} else {
  // A page that Back brings out of the browser's memory would go on recording a text.
  addEventListener("pageshow", ({ persisted }) => {
    if (persisted) startAfresh();
  });
  guardPresses();
  const experiment = /** @type {Experiment} */ (await call("experiment"));
  setUpScreens(experiment);
  Object.assign(platform, { stopped: experiment.stopped, platform_url: experiment.platform_url });
  byId("small").append(wording.window_small, leaveButton());
  await run(experiment).catch(showError);
}
