// Finding elements by type, and telling the person things.

/**
 * An element that the page always has.
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 * @returns {T}
 */
export function byId(id, type) {
  const element = document.getElementById(id);
  if (!(element instanceof type)) throw new Error(`The page has no #${id}.`);
  return element;
}

/**
 * @param {ParentNode} parent
 * @param {string} selector
 * @returns {HTMLElement[]}
 */
export function all(parent, selector) {
  return [...parent.querySelectorAll(selector)].filter((it) => it instanceof HTMLElement);
}

/**
 * Calls `listener` for each event inside an element that matches `selector`, now or later.
 * @template {keyof DocumentEventMap} K
 * @param {K} type
 * @param {string} selector
 * @param {(element: HTMLElement, event: DocumentEventMap[K]) => void} listener
 */
export function on(type, selector, listener) {
  document.addEventListener(type, (event) => {
    const element = event.target instanceof Element && event.target.closest(selector);
    if (element instanceof HTMLElement) listener(element, event);
  });
}

/**
 * Shows `text` in one of the page's notes, or hides the note if it is empty.
 * @param {string} id
 * @param {string} text
 */
export function note(id, text) {
  const element = byId(id, HTMLElement);
  const words = element.querySelector("span") ?? element;
  element.hidden = !text;
  // A screen reader repeats what is written again.
  if (words.textContent !== text) words.textContent = text;
}
