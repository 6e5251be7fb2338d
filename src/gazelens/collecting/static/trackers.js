/** Which tracker a visit uses, and what a reader may do when the camera fails. */

import * as camera from "./camera.js";
import { reloadThisVisit, Stop } from "./exits.js";
import { mouse } from "./mouse.js";
import { ask, askYesOrNo, wording } from "./screens.js";
import { webcam, withoutCamera } from "./webcam.js";

/**
 * A reader who has given up on the camera is never asked for it again.
 * @param {Experiment} experiment
 * @param {import("./visit.js").Visit} visit
 * @returns {Promise<Tracker>}
 */
export async function trackerOf({ tracker, preview }, visit) {
  const chosen = visit.load("tracker");
  if (tracker === "mouse" || chosen === "mouse") return mouse;
  if (!preview) return chosen === "none" ? withoutCamera(["camera_lost"]) : webcam;
  const wantsMouse =
    tracker === "webcam_or_mouse" &&
    (await askYesOrNo([wording.mouse_offer], wording.mouse_accept, wording.next));
  return wantsMouse ? mouse : withoutCamera([]);
}

/**
 * Offer every way to continue that the design allows. A reader who has begun may always finish.
 * @param {Context} context
 * @param {camera.Failure} failure
 */
export async function offerWaysOn({ experiment, visit, stored }, failure) {
  /** @param {"mouse" | "none"} tracker */
  async function changeTo(tracker) {
    if (tracker === "mouse") await visit.request("PUT", "visit/mouse");
    visit.store("tracker", tracker);
    await reloadThisVisit(); // Nothing else ends a request for the camera that is still open.
  }

  async function tryAgain() {
    if (camera.isStuck()) await reloadThisVisit();
  }

  async function leave() {
    const reason = failure.reasons.find((candidate) => experiment.screen_out.includes(candidate));
    if (!reason || stored.has_read) throw new Stop(wording.left, "left");
    await visit.send("visit/screening", { reason });
  }

  const parts = [failure.message];
  /** @type {[label: string, action: () => Promise<void>][]} */
  const ways = [[wording.again, tryAgain]];
  if (experiment.tracker === "webcam_or_mouse" && stored.left.length) {
    parts.push(wording.mouse_offer);
    ways.push([wording.mouse_accept, () => changeTo("mouse")]);
  } else if (stored.has_read) {
    ways.push([wording.without_camera, () => changeTo("none")]);
  }
  if (stored.left.length) ways.push([wording.leave, leave]);
  const labels = ways.map(([label]) => label);
  const [, action] = ways[await ask(parts, labels)];
  await action();
}
