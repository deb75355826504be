// Keeps the board short: a search, and only the start of each column until more is asked for.

import { all, on } from "./dom.js";

const AT_FIRST = 12;
const MORE = 100;

/** @type {WeakMap<HTMLElement, number>} */
const limits = new WeakMap();

export function filterBoard() {
  const search = document.getElementById("search");
  const critical = document.getElementById("only-critical");
  if (!(search instanceof HTMLInputElement && critical instanceof HTMLInputElement)) return;
  const words = search.value.toLowerCase().split(/\s+/);
  for (const column of all(document, ".column")) {
    const limit = limits.get(column) ?? AT_FIRST;
    let found = 0;
    for (const card of all(column, "li")) {
      const text = card.textContent.toLowerCase();
      const fits = words.every((word) => text.includes(word)) && (!critical.checked || "critical" in card.dataset);
      card.hidden = !fits || ++found > limit;
    }
    for (const more of all(column, ".more")) {
      more.hidden = found <= limit;
      more.textContent = `Show ${Math.min(MORE, found - limit)} more of ${found}`;
    }
  }
}

on("input", "#filter", filterBoard);
on("click", ".column .more", (more) => {
  const column = more.parentElement ?? more;
  const limit = limits.get(column) ?? AT_FIRST;
  limits.set(column, limit + MORE);
  filterBoard();
  all(column, "li:not([hidden]) a")[limit]?.focus();
});
