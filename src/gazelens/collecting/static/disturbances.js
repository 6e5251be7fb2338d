/** What can come between a reader, a text and the camera. */

import { byId } from "./dom.js";
import { banner, wording } from "./screens.js";
import * as tracker from "./tracker.js";

const FACE_LOST_MS = 2000;
const CHECK_EVERY_MS = 250;

/** The style sheet covers a window that is too small with a notice. */
const isCovered = () => getComputedStyle(byId("small")).display !== "none";

/** Watch until `end`, which gives what happened. */
export function watchForDisturbances() {
  /** @type {Set<Disturbance>} */
  const disturbances = new Set();
  let faceLastSeen = performance.now();

  function check() {
    const now = performance.now();
    if (document.hidden) disturbances.add("hidden");
    if (isCovered()) disturbances.add("covered");
    const stalled = tracker.hasStalled();
    if (document.hidden || stalled || tracker.seesFace()) faceLastSeen = now;
    const faceless = now - faceLastSeen > FACE_LOST_MS;
    if (stalled) disturbances.add("camera_lost");
    if (faceless) disturbances.add("face_lost");
    if (stalled) banner(wording.camera_lost);
    else if (faceless) banner(wording.face_unseen);
    else banner("");
  }

  const timer = setInterval(check, CHECK_EVERY_MS);
  const listening = new AbortController();
  document.addEventListener("visibilitychange", check, listening);
  addEventListener("resize", check, listening);
  return {
    isInView: () => !document.hidden && !isCovered(),
    end() {
      check();
      clearInterval(timer);
      listening.abort();
      banner("");
      return [...disturbances];
    },
  };
}
