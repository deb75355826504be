// Changes the page to match new HTML while keeping its elements, and with them the focus, the
// scroll position, what is unfolded and what is being typed.

/**
 * Gives `old` the children of `fresh`. Children are paired by id, or else by position.
 * @param {Element} old
 * @param {ParentNode} fresh
 */
export function morph(old, fresh) {
  const wanted = new Set([...fresh.children].map(idOf));
  /** @type {Map<string, Element>} */
  const kept = new Map();
  for (const child of [...old.children].filter(idOf)) {
    if (wanted.has(child.id)) kept.set(child.id, child);
    else child.remove();
  }
  let at = old.firstChild;
  for (const node of [...fresh.childNodes]) {
    const id = idOf(node);
    // An element that is moved loses the focus, so what is in its way goes instead.
    while (kept.has(id) && at && !idOf(at)) at = drop(at);
    const match = id ? kept.get(id) : at && !idOf(at) && at;
    kept.delete(id);
    if (!match || match.nodeName !== node.nodeName) {
      old.insertBefore(node, at);
      continue;
    }
    if (match === at) at = match.nextSibling;
    else old.insertBefore(match, at);
    update(match, node);
  }
  while (at) at = drop(at);
}

/** @param {Node} node */
function idOf(node) {
  return node instanceof Element ? node.id : "";
}

/**
 * Removes `node`, and returns the one after it.
 * @param {ChildNode} node
 */
function drop(node) {
  const next = node.nextSibling;
  node.remove();
  return next;
}

/**
 * @param {Node} old
 * @param {Node} fresh
 */
function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (!(old instanceof Element && fresh instanceof Element)) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    // These two are the person's choice.
    if (name === "open" || name === "hidden" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  // A live part fetches its own content.
  if (!old.hasAttribute("data-live")) morph(old, fresh);
}
