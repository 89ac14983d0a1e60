// @ts-check
// Keeps a view up to date, and sends a message on Enter. Every view works without it.

const PATIENCE_MS = 20_000;

/**
 * Makes a node like its fresh twin. It touches only what differs, so focus, selection and typed text stay.
 * @param {Node} node
 * @param {Node} fresh
 */
function morph(node, fresh) {
  if (node.isEqualNode(fresh)) return;
  if (node instanceof Element && fresh instanceof Element) {
    morphAttributes(node, fresh);
    morphChildren(node, fresh);
  } else {
    node.nodeValue = fresh.nodeValue;
  }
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
    for (const gone of passed) gone.remove();
    if (twin) morph(twin, wanted);
    else parent.insertBefore(wanted, rest[0] ?? null);
  }
  for (const gone of rest) gone.remove();
}

/**
 * A node with an id is only ever its own twin, so a note typed for one approval can't end up under another.
 * @param {Node[]} nodes
 * @param {Node} wanted
 * @returns {number} -1 if it has none
 */
function placeOfTwin(nodes, wanted) {
  /** @param {Node} node */
  const key = (node) => `${node.nodeName}#${node instanceof Element ? node.id : ""}`;
  const place = nodes.findIndex((node) => key(node) === key(wanted));
  // Text is cheap to make again, and looking ahead for it would pass over elements that should stay.
  return wanted instanceof Element || place === 0 ? place : -1;
}

/** @returns {Promise<string>} why the view may be out of date, or nothing */
async function refresh() {
  const response = await fetch(location.href, { signal: AbortSignal.timeout(PATIENCE_MS) });
  if (response.status === 401) return "You are signed out. Reload to sign in.";
  if (!response.ok) return "This view is out of date. Reload to see why.";
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  for (const id of ["sections", "content"]) {
    const [part, fresh] = [document.getElementById(id), page.getElementById(id)];
    if (part && fresh) morph(part, fresh);
  }
  await markAsRead();
  return "";
}

/** An answer that was seen in the chat needs no second reading in the inbox. */
async function markAsRead() {
  const form = document.querySelector("form#seen");
  if (!(form instanceof HTMLFormElement)) return;
  const body = new URLSearchParams([...form.querySelectorAll("input")].map((input) => [input.name, input.value]));
  await fetch(form.action, { method: "POST", body, redirect: "manual", signal: AbortSignal.timeout(PATIENCE_MS) });
}

/**
 * @param {number} seconds
 * @param {Element} banner
 */
async function keepFresh(seconds, banner) {
  for (;;) {
    await new Promise((wake) => setTimeout(wake, seconds * 1000));
    if (document.hidden) continue;
    const trouble = await refresh().catch(() => "The team can't be reached. Is serve running? Trying again…");
    if (banner.textContent !== trouble) banner.textContent = trouble;
  }
}

/** @param {KeyboardEvent} event */
function sendOnEnter(event) {
  const box = event.target;
  if (!(box instanceof HTMLTextAreaElement) || box.form?.id !== "composer") return;
  // On a touch screen Enter is the only way to start a line, and in an input method it picks a word.
  if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
  event.preventDefault();
  if (box.value.trim()) box.form.requestSubmit();
}

/**
 * The second click of a double click would land on the next approval, which nobody has read.
 * @param {MouseEvent} event
 */
function clickOnce(event) {
  if (event.detail > 1 && event.target instanceof Element && event.target.closest("button")) event.preventDefault();
}

document.addEventListener("click", clickOnce);
document.addEventListener("keydown", sendOnEnter);
document.querySelector(".chips [aria-current]")?.scrollIntoView({ block: "nearest", inline: "center" });
const banner = document.getElementById("stale");
const seconds = Number(document.body.dataset.refresh);
if (banner && seconds) void keepFresh(seconds, banner);
