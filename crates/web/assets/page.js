// The page's start: which view is shown, and the loop that keeps it current.

import "./actions.js";
import { filterBoard } from "./board.js";
import { all, byId, note } from "./dom.js";
import { forget, hasEnded, refresh, showConnection } from "./live.js";
import { comments, isHeld, showReview } from "./review.js";

const ROUND_MS = 250;
/** In a tab that is not looked at, only the title matters, and the end of the drive. */
const HIDDEN_ROUND_MS = 1000;

const main = byId("main", HTMLElement);
/**
 * The views that were left with comments in them, by their address.
 * @type {Map<string | undefined, HTMLElement>}
 */
const unsent = new Map();
let view = enter();
let isArriving = false;
let spoken = "";

function enter() {
  const address = `view?${new URLSearchParams(location.hash.slice(1))}`;
  const entered = unsent.get(address) ?? Object.assign(document.createElement("div"), { className: "view" });
  unsent.delete(address);
  entered.dataset.live = address;
  forget(entered);
  main.replaceChildren(entered);
  return entered;
}

function afterDrawing() {
  const { title, needs, spoken: news = "" } = document.getElementById("top")?.dataset ?? {};
  document.title = `${Number(needs) ? `(${needs}) ` : ""}${title ? `${title} · ` : ""}waypost`;
  if (news !== spoken) note("spoken", (spoken = news));
  filterBoard();
  // A view that was kept for its comments can be typed in before the server answers.
  if (isArriving && !view.contains(document.activeElement)) view.querySelector("h1")?.focus();
  isArriving = false;
  refreshParts();
}

function refreshParts() {
  for (const part of all(view, "[data-live]")) {
    void refresh(part, () => isHeld(part)).then(showReview);
  }
  showReview();
}

/** Leaves the last view to be read. Nothing would answer its links and buttons. */
function showEnd() {
  refreshParts();
  byId("ended", HTMLElement).hidden = false;
  note("spoken", "The drive has ended.");
  for (const link of all(view, 'a[href^="#"]')) link.removeAttribute("href");
  for (const button of all(view, "[data-verb]")) button.remove();
}

function refreshAll() {
  const asked = view;
  if (hasEnded(view)) return;
  void refresh(asked, () => asked !== view).then((isDrawn) => {
    if (isDrawn) afterDrawing();
    showConnection(view);
    if (hasEnded(view)) showEnd();
  });
  if (!document.hidden) refreshParts();
}

function loop() {
  refreshAll();
  setTimeout(loop, document.hidden ? HIDDEN_ROUND_MS : ROUND_MS);
}

addEventListener("hashchange", () => {
  if (hasEnded(view)) return;
  if (comments().length) unsent.set(view.dataset.live, view);
  byId("dialog", HTMLDialogElement).close();
  note("result", "");
  [view, isArriving] = [enter(), true];
  scrollTo(0, 0);
  refreshAll();
});
addEventListener("beforeunload", (event) => {
  if (unsent.size || comments().length) event.preventDefault();
});
document.addEventListener("visibilitychange", refreshAll);
loop();
