/** What can come between a reader, a text and the camera. */

import { byId } from "./dom.js";
import { banner, wording } from "./screens.js";
import * as tracker from "./tracker.js";

const FACE_LOST_MS = 2000;
const LOOK_EVERY_MS = 250;

const isCovered = () => getComputedStyle(byId("small")).display !== "none";

/** Watch until `end`, which gives what happened. */
export function watchForDisturbances() {
  /** @type {Set<Disturbance>} */
  const found = new Set();
  let faceSeen = performance.now();

  function look() {
    const now = performance.now();
    if (document.hidden) found.add("hidden");
    if (isCovered()) found.add("covered");
    const stalled = tracker.hasStalled();
    if (document.hidden || stalled || tracker.seesFace()) faceSeen = now;
    const faceless = now - faceSeen > FACE_LOST_MS;
    if (stalled) found.add("camera_lost");
    if (faceless) found.add("face_lost");
    banner(stalled ? wording.camera_lost : faceless ? wording.face_unseen : "");
  }

  const timer = setInterval(look, LOOK_EVERY_MS);
  const listening = new AbortController();
  document.addEventListener("visibilitychange", look, listening);
  addEventListener("resize", look, listening);
  return {
    isInView: () => !document.hidden && !isCovered(),
    end() {
      look();
      clearInterval(timer);
      listening.abort();
      banner("");
      return [...found];
    },
  };
}
