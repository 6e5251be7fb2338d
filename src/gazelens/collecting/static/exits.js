/** The ways out of a visit. Each leads back to the site that sent the reader. */

import { element } from "./dom.js";
import { lastScreen, paragraph, phrase, wording } from "./screens.js";

/** @type {Pick<Experiment, "stopped" | "platform_url">} */
export const platform = { stopped: { url: null, code: null }, platform_url: null };

/** Why a visit cannot go on. Its message is for the reader. */
export class Stop extends Error {
  /**
   * @param {string} message
   * @param {"retry" | "left" | "final" | "done"} kind Loading the page again may help; the reader
   *   chose to leave; nothing will help; or they have finished before, and must get no other code.
   */
  constructor(message, kind = "retry") {
    super(message);
    this.kind = kind;
  }
}

/** @returns {Promise<never>} */
export const reloadThisVisit = () => new Promise(() => location.reload());

/** @param {string} label */
export const reloadButton = (label, className = "") =>
  element("button", { className, onclick: reloadThisVisit }, label);

export const leaveButton = () =>
  element(
    "button",
    { className: "way-out", onclick: () => showStop(new Stop(wording.left, "left")) },
    wording.leave,
  );

/** Without a link in the design, a reader goes back to where they came from. */
function homeOfPlatform() {
  const isOtherSite =
    /^https?:/.test(document.referrer) && !document.referrer.startsWith(location.origin);
  return platform.platform_url ?? (isOtherSite ? document.referrer : null);
}

/**
 * @param {string} message
 * @param {Exit} exit
 * @param {HTMLElement[]} moreButtons
 * @param {string} label The label of the exit's own link.
 */
export function showExit(message, { url, code }, moreButtons = [], label = wording.go_back) {
  const codeLine = code ? [paragraph(phrase("code", { code }), "question")] : [];
  const href = url ?? homeOfPlatform();
  const link = href
    ? [element("a", { href, className: "main" }, url ? label : wording.go_back)]
    : [];
  lastScreen([message, ...codeLine], [...link, ...moreButtons]);
}

/** @param {Stop} stop */
export function showStop({ message, kind }) {
  if (kind === "retry") lastScreen([message], [reloadButton(wording.again, "main"), leaveButton()]);
  else if (kind === "left") showExit(message, platform.stopped, [reloadButton(wording.come_back)]);
  else showExit(message, kind === "done" ? { url: null, code: null } : platform.stopped);
}
