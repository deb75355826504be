// Reading a change: comments on its lines, and holding it still while it is being judged.

import { all, byId, note, on } from "./dom.js";
import { forget } from "./live.js";

/**
 * The work that the person has last been shown of each step, by the address of its change.
 * @type {Map<string, string>}
 */
const shown = new Map();
/** The step and its change are fetched apart, so they may differ for a moment. */
const SETTLE_MS = 700;
let agreedAt = Date.now();

/** @param {string} id */
function workOf(id) {
  return document.getElementById(id)?.dataset.work ?? "";
}

/** @param {{ project?: string, step?: string }} place */
function keyOf({ project, step }) {
  return JSON.stringify([project, step]);
}

/**
 * Whether the change on the screen must not be replaced: it waits for approval, or has comments.
 * @param {HTMLElement} change
 */
export function isHeld(change) {
  return change.querySelector('[data-work]:not([data-work=""]), textarea') !== null;
}

/**
 * The work that an approval by `button` names: what the person has looked at, or else what its card stands for.
 * @param {HTMLElement} button
 */
export function workFor(button) {
  if (button.closest("#steer")) return workOf("diff");
  return shown.get(keyOf(button.dataset)) ?? button.dataset.work ?? "";
}

/**
 * Lets go of the change that was shown, and of its comments if they are `spent`.
 * @param {{ project?: string, step?: string }} place
 * @param {boolean} spent
 */
export function release(place, spent) {
  shown.delete(keyOf(place));
  const change = document.getElementById("change");
  if (!change) return;
  for (const comment of all(change, ".comment")) {
    if (spent || !comment.querySelector("textarea")?.value.trim()) comment.remove();
  }
  document.getElementById("diff")?.removeAttribute("data-work");
  forget(change);
}

/** The comments on the screen that have text, as the server takes them. */
export function comments() {
  return all(document, ".comment").flatMap((comment) => {
    const text = comment.querySelector("textarea")?.value.trim();
    const row = comment.previousElementSibling;
    if (!text || !row) return [];
    return {
      path: comment.parentElement?.dataset.path ?? "",
      line: Number(row.querySelector("button")?.dataset.line),
      removed: row.classList.contains("removed"),
      code: row.querySelector("code")?.textContent.trim().slice(0, 200) ?? "",
      text,
    };
  });
}

/** The button that would take comments to the step's agent, if they can go there now. */
export function carrier() {
  return all(document, '#steer [data-verb="reject"], #steer [data-verb="answer"]').at(0);
}

/** Brings the notes about the change up to date. */
export function showReview() {
  const [work, count, button] = [workOf("diff"), comments().length, carrier()];
  if (work && button) shown.set(keyOf(button.dataset), work);
  const change = document.getElementById("change");
  if (!change || !isHeld(change) || work === workOf("top")) agreedAt = Date.now();
  byId("outdated", HTMLElement).hidden = Date.now() - agreedAt < SETTLE_MS;
  change?.classList.toggle("takes-comments", Boolean(button));
  const drafts = count === 1 ? "1 comment is" : `${count} comments are`;
  note("drafts", count ? `${drafts} not sent yet.${button ? "" : " The step cannot take any now."}` : "");
  byId("send-comments", HTMLButtonElement).disabled = !button;
}

/** @param {HTMLElement} number The button that is a line's number. */
function commentOn(number) {
  const row = number.parentElement;
  if (!row || !carrier()) return;
  if (!row.nextElementSibling?.classList.contains("comment")) {
    const comment = Object.assign(document.createElement("div"), { className: "comment" });
    const label = `Comment on ${row.parentElement?.dataset.path}, line ${number.dataset.line}`;
    comment.append(
      Object.assign(document.createElement("textarea"), { rows: 2, ariaLabel: label, placeholder: label }),
      Object.assign(document.createElement("button"), { type: "button", textContent: "Remove" }),
    );
    row.after(comment);
  }
  row.nextElementSibling?.querySelector("textarea")?.focus();
}

on("click", "[data-line]", commentOn);
on("input", ".comment", showReview);
on("click", ".comment button", (button) => {
  button.parentElement?.previousElementSibling?.querySelector("button")?.focus();
  button.parentElement?.remove();
  showReview();
});
on("click", "#show-current", () => {
  if (comments().length && !confirm("Your comments are on the old change, and will be lost.")) return;
  release({}, true);
  showReview();
  document.querySelector("h1")?.focus({ preventScroll: true });
});
// Each file is one stop for the Tab key, and the arrows go through its lines.
on("keydown", "[data-line]", (number, event) => {
  const by = { ArrowDown: 1, ArrowUp: -1 }[event.key];
  if (!by) return;
  const numbers = all(number.closest(".file") ?? number, "[data-line]");
  const next = numbers[numbers.indexOf(number) + by];
  if (!next) return;
  event.preventDefault();
  [number.tabIndex, next.tabIndex] = [-1, 0];
  next.focus();
});
