// @ts-check
// No tap may answer a card that nobody has read. So an answered card stays in its place, and a card that has just
// appeared or moved ignores taps.

import { causeOn, fieldsOf, load, refresh } from "./live.js";

const SETTLING_MS = 1_500;

/** @type {WeakMap<Element, {place: number, since: number}>} */
const lastMoves = new WeakMap();

/**
 * Where a card's buttons lie, however far the reader has scrolled. A chat grows upwards from its foot.
 * @param {Element} card
 */
function placeOf(card) {
  const foot = card.getBoundingClientRect().bottom;
  return Math.round(foot + scrollY + (card.closest(".scroller")?.scrollTop ?? 0));
}

/** @param {boolean} isNews whether a move was none of the reader's doing */
function notePlaces(isNews) {
  for (const card of document.querySelectorAll(".question")) {
    const last = lastMoves.get(card);
    const place = placeOf(card);
    const hasMoved = !last || (isNews && Math.abs(last.place - place) > 2);
    lastMoves.set(card, { place, since: hasMoved ? performance.now() : last.since });
  }
}

/** @param {MouseEvent} event */
function ignoreHastyTap(event) {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  const card = button?.closest(".question");
  // A key presses the button that has the focus, wherever that has moved.
  const isTap = event.detail > 0;
  const hasSettled = card && performance.now() - (lastMoves.get(card)?.since ?? Infinity) >= SETTLING_MS;
  if (card && isTap && (event.detail > 1 || !hasSettled)) event.preventDefault();
}

/**
 * @param {HTMLElement} card
 * @param {string} words
 */
function say(card, words) {
  const line = card.querySelector(".verdict") ?? card.appendChild(document.createElement("p"));
  line.className = "verdict";
  line.setAttribute("role", "status");
  line.textContent = words;
}

/** @param {SubmitEvent} event */
async function answer(event) {
  const form = event.target;
  const card = form instanceof HTMLFormElement ? form.closest(".question") : null;
  if (!(form instanceof HTMLFormElement && card instanceof HTMLElement)) return;
  const fields = fieldsOf(form, event.submitter);
  // After a question about it, the card is still open.
  if (fields.get("answer") === "ask") return;
  event.preventDefault();
  card.dataset.kept = "";
  card.style.minHeight = `${card.offsetHeight}px`;
  const forms = [...card.querySelectorAll("form")];
  for (const each of forms) each.hidden = true;
  say(card, "Sending…");
  try {
    const { status, page } = await load(form.action, fields);
    say(card, status === 200 ? `You chose “${event.submitter?.textContent}”.` : `Not done: ${causeOn(page)}`);
  } catch {
    say(card, "It may not have been sent, since the team can't be reached.");
    for (const each of forms) each.hidden = false;
    return;
  }
  await refresh();
}

export function guardApprovals() {
  notePlaces(true);
  document.addEventListener("refreshed", () => notePlaces(true));
  for (const own of ["input", "toggle", "scroll"]) document.addEventListener(own, () => notePlaces(false), true);
  addEventListener("resize", () => notePlaces(false));
  document.addEventListener("click", ignoreHastyTap);
  document.addEventListener("submit", answer);
}
