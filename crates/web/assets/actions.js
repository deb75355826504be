// The dialog behind every button. It is outside the live parts, so no update touches what is typed.

import { byId, note, on } from "./dom.js";
import { carrier, comments, release, workFor } from "./review.js";

/** @type {Record<string, string>} */
const ABOUT = {
  approve: "This counts only for the work that you were shown. If that has changed, it is refused.",
  reject: "The agent gets your words in its next turn. For a gate, or work that has landed, they become a new step of the plan.",
  retry: "The step gets fresh attempts, and goes on from what is in its folder.",
  stop: "Its agent is ended, its work is kept, and it is blocked until you retry it.",
  undo: "Its commits are reverted, if the other checks pass without them. That takes as long as the checks do.",
};

/** How long good news covers the foot of the page. */
const RESULT_MS = 10_000;

const dialog = byId("dialog", HTMLDialogElement);
const text = byId("text", HTMLTextAreaElement);
const by = byId("by", HTMLInputElement);
const confirmButton = byId("confirm", HTMLButtonElement);

/**
 * What was typed and not sent, by the id of its button.
 * @type {Map<string, string>}
 */
const drafts = new Map();
/** @type {{ id: string, label: string, project: string, step: string, verb: string, work: string, question: string } | null} */
let asked = null;
let fading = 0;

/** @param {string} verb */
function takesText(verb) {
  return verb === "reject" || verb === "answer";
}

/** @param {HTMLElement} button */
function open(button) {
  const { project = "", step = "", verb = "", title = "", question } = button.dataset;
  const label = button.textContent;
  asked = { id: button.id, label, project, step, verb, work: workFor(button), question: question ?? "" };
  const count = takesText(verb) ? comments().length : 0;
  const carried = count ? `\nYour ${count === 1 ? "comment goes" : `${count} comments go`} with it.` : "";
  note("dialog-heading", `${label}: ${step} ${title}`);
  const unsent = verb === "approve" && comments().length ? "\nYour comments are not sent with an approval. To send them, ask for changes." : "";
  note("dialog-about", (question ?? ABOUT[verb] ?? "") + carried + unsent);
  note("refusal", "");
  byId("text-field", HTMLElement).hidden = !takesText(verb);
  byId("by-field", HTMLElement).hidden = verb !== "approve" && verb !== "reject";
  by.required = verb === "approve";
  [text.value, text.required] = [drafts.get(button.id) ?? "", takesText(verb) && !count];
  [confirmButton.textContent, confirmButton.disabled] = [label, false];
  dialog.showModal();
  (takesText(verb) ? text : confirmButton).focus();
}

/**
 * @param {object} action
 * @returns {Promise<[boolean, string]>} Whether it was done, and what the server says.
 */
async function post(action) {
  try {
    const headers = { "Content-Type": "application/json" };
    const response = await fetch("act", { method: "POST", headers, body: JSON.stringify(action) });
    return [response.ok, await response.text()];
  } catch {
    return [false, "waypost did not answer, so this may not have been done. Look at the step before you try again."];
  }
}

async function send() {
  const sent = asked;
  if (!sent) return;
  const { id, label, ...action } = sent;
  const words = takesText(action.verb) ? { text: text.value, comments: comments() } : {};
  const place = location.hash;
  [confirmButton.textContent, confirmButton.disabled] = ["Working…", true];
  const [isDone, message] = await post({ ...action, ...words, by: by.value });
  // A slow action can be left to itself, and the person may be elsewhere by now.
  const isStillOpen = dialog.open && asked === sent;
  if (isDone) drafts.delete(id);
  if (isDone && place === location.hash) release(action, takesText(action.verb));
  if (isStillOpen && !isDone) {
    [confirmButton.textContent, confirmButton.disabled] = [label, false];
    note("refusal", message);
    confirmButton.focus();
    return;
  }
  if (isStillOpen) {
    dialog.close();
    // The button is about to go.
    document.querySelector("h1")?.focus({ preventScroll: true });
  }
  byId("result", HTMLElement).className = `note ${isDone ? "good" : "bad"}`;
  note("result", message);
  note("spoken", message);
  clearTimeout(fading);
  if (isDone) fading = setTimeout(() => note("result", ""), RESULT_MS);
}

on("click", "[data-verb]", open);
on("click", "#send-comments", () => carrier()?.click());
on("click", "#cancel", () => dialog.close());
on("click", "#dismiss", () => note("result", ""));
on("input", "#text", () => asked && drafts.set(asked.id, text.value));
on("submit", "#form", (_, event) => {
  event.preventDefault();
  void send();
});
