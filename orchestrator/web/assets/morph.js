// @ts-check
// Makes a part of the page like its fresh twin. It touches only what differs, so focus, selection and typed text stay.

/**
 * @param {Node} node
 * @param {Node} fresh
 */
export function morph(node, fresh) {
  if (node.isEqualNode(fresh) || isKept(node)) return;
  if (node instanceof Element && fresh instanceof Element) {
    morphAttributes(node, fresh);
    morphChildren(node, fresh);
  } else {
    node.nodeValue = fresh.nodeValue;
  }
}

/**
 * The script marks what must stay as it is, such as a card that has been answered.
 * @param {Node} node
 */
function isKept(node) {
  return node instanceof HTMLElement && "kept" in node.dataset;
}

/**
 * @param {Element} element
 * @param {Element} fresh
 */
function morphAttributes(element, fresh) {
  const names = new Set([...element.getAttributeNames(), ...fresh.getAttributeNames()]);
  // What is folded away is the reader's choice.
  names.delete("open");
  for (const name of names) {
    const value = fresh.getAttribute(name);
    if (value === null) element.removeAttribute(name);
    else if (value !== element.getAttribute(name)) element.setAttribute(name, value);
  }
}

/**
 * @param {Element} parent
 * @param {Element} fresh
 */
function morphChildren(parent, fresh) {
  /** @type {ChildNode[]} */
  const rest = [...parent.childNodes];
  for (const wanted of [...fresh.childNodes]) {
    const passed = rest.splice(0, placeOfTwin(rest, wanted) + 1);
    const twin = passed.pop();
    removeAll(passed);
    if (twin) morph(twin, wanted);
    else parent.insertBefore(wanted, placeForNew(rest));
  }
  removeAll(rest);
}

/**
 * A node with an id is only ever its own twin, so a note typed for one approval can't end up under another.
 * @param {Node[]} nodes
 * @param {Node} wanted
 * @returns {number} -1 if it has none
 */
function placeOfTwin(nodes, wanted) {
  // A form's field named `id` hides the form's own property.
  /** @param {Node} node */
  const key = (node) => `${node.nodeName}#${node instanceof Element ? node.getAttribute("id") : ""}`;
  const place = nodes.findIndex((node) => key(node) === key(wanted));
  // Text is cheap to make again, and looking ahead for it would pass over elements that should stay.
  return wanted instanceof Element || place === 0 ? place : -1;
}

/**
 * What is new goes after the kept cards, so that none of them moves.
 * @param {ChildNode[]} rest those that are left, of which the ones passed are taken out
 * @returns {Node | null} the node before which it goes
 */
function placeForNew(rest) {
  for (let next = rest[0]; next && (isKept(next) || next instanceof Text); next = rest[0]) {
    removeAll(rest.splice(0, 1));
  }
  return rest[0] ?? null;
}

/** @param {ChildNode[]} nodes */
function removeAll(nodes) {
  for (const node of nodes) if (!isKept(node)) node.remove();
}
