// Keeps each element with `data-live` equal to what the server has at that address.

import { all, note } from "./dom.js";
import { morph } from "./morph.js";

/** For what the server has no sign of, such as a new day. */
const REREAD_MS = 10_000;
const STALE_MS = 5_000;
const GIVE_UP_MS = 30_000;

/** @typedef {{ tag: string, readAt: number, askedAt: number | null, round: number, isLast: boolean }} Part */
/** @type {WeakMap<HTMLElement, Part>} */
const parts = new WeakMap();
let heardAt = new Date();
/** @type {"" | "unreachable" | "refused"} */
let failure = "";

/**
 * Asks for `element` again, unless an answer is on its way. Says whether it was drawn anew.
 * @param {HTMLElement} element
 * @param {() => boolean} isHeld Whether it must stay as it is.
 */
export async function refresh(element, isHeld) {
  const part = parts.get(element) ?? { tag: "", readAt: 0, askedAt: null, round: 0, isLast: false };
  parts.set(element, part);
  if (part.askedAt !== null || isHeld()) return false;
  const round = part.round;
  const isRecent = Date.now() - part.readAt < REREAD_MS;
  part.askedAt = Date.now();
  try {
    const response = await fetch(element.dataset.live ?? "", {
      headers: isRecent && part.tag ? { "If-None-Match": part.tag } : {},
      signal: AbortSignal.timeout(GIVE_UP_MS),
    });
    const html = await response.text();
    if (!response.ok && response.status !== 304) {
      failure = response.status === 403 ? "refused" : "unreachable";
      return false;
    }
    [failure, heardAt] = ["", new Date()];
    if (round !== part.round || isHeld()) return false;
    part.isLast = response.headers.has("Waypost-Last");
    if (!response.ok) return false;
    [part.tag, part.readAt] = [response.headers.get("ETag") ?? "", Date.now()];
    draw(element, html);
    return true;
  } catch {
    failure = "unreachable";
    return false;
  } finally {
    part.askedAt = null;
  }
}

/**
 * Has the next `refresh` draw `element` anew, and drops an answer that is on its way.
 * @param {HTMLElement} element
 */
export function forget(element) {
  const part = parts.get(element);
  if (part) [part.tag, part.round, part.isLast] = ["", part.round + 1, false];
}

/**
 * Whether the drive has ended, and `view` shows how.
 * @param {HTMLElement} view
 */
export function hasEnded(view) {
  return parts.get(view)?.isLast ?? false;
}

/**
 * Says so, if what `view` shows may be out of date.
 * @param {HTMLElement} view
 */
export function showConnection(view) {
  const askedAt = parts.get(view)?.askedAt ?? Date.now();
  const since = `This page is stale: it shows how things stood at ${heardAt.toLocaleTimeString()}.`;
  let text = "";
  if (failure === "refused") text = `${since} waypost was started again, and has printed a new address.`;
  else if (failure) text = `${since} waypost has ended or cannot be reached. Trying again…`;
  else if (Date.now() - askedAt > STALE_MS) text = `${since} waypost is slow to answer.`;
  note("connection", hasEnded(view) ? "" : text);
}

/**
 * @param {HTMLElement} element
 * @param {string} html The server has escaped all text in it.
 */
function draw(element, html) {
  const fresh = document.createElement("template");
  fresh.innerHTML = html;
  // Trouble may pass, and must not take the person's comments with it.
  if (fresh.content.querySelector("[data-trouble]") && element.querySelector("textarea")) return;
  const focused = document.activeElement;
  const scrolledUp = all(element, "[data-follow]").filter(
    (log) => log.scrollHeight - log.scrollTop - log.clientHeight > 24,
  );
  morph(element, fresh.content);
  for (const log of all(element, "[data-follow]")) {
    if (!scrolledUp.includes(log)) log.scrollTop = log.scrollHeight;
  }
  // A step's card is made anew when it moves to another column.
  const owner = focused && !focused.isConnected && focused.closest("[id]");
  const heir = owner && document.getElementById(owner.id);
  if (heir) (heir.querySelector("a") ?? heir).focus({ preventScroll: true });
}
