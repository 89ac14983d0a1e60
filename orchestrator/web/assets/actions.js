// @ts-check
// Applies a verb without leaving the view, and says what came of it.

import { forget } from "./drafts.js";
import { addressOf, causeOn, fieldsOf, load, refresh } from "./live.js";

const NOTICE_LASTS_MS = 12_000;
export const UNREACHABLE = "It may not have been done, since the team can't be reached. Trying again is safe.";

/** @type {number | undefined} */
let expiry;

/**
 * @param {(string | Node)[]} content
 * @param {boolean} [stays] whether it must be closed by hand
 */
export function notify(content, stays = false) {
  const notice = document.getElementById("notice");
  const words = document.createElement("div");
  const close = document.createElement("button");
  const clear = () => notice?.replaceChildren();
  words.append(...content);
  close.textContent = "OK";
  close.addEventListener("click", clear);
  notice?.replaceChildren(words, close);
  clearTimeout(expiry);
  if (!stays) expiry = setTimeout(clear, NOTICE_LASTS_MS);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
async function apply(form, button) {
  const { status, page } = await load(addressOf(form), fieldsOf(form, button));
  const lines = [...(page.getElementById("outcome")?.children ?? [])];
  if (status !== 200) {
    notify(["Not done.", ...(lines.length > 0 ? lines : [` ${causeOn(page)}`])], true);
    return;
  }
  notify(lines, lines.length > 2);
  form.reset();
  forget(form);
  // The next refresh brings a new nonce.
  form.querySelector("[name=nonce]")?.removeAttribute("data-kept");
  // A reply starts a thread of its own, and nothing more will happen in this one.
  const next = document.querySelector("#notice a")?.getAttribute("href");
  if (next && button?.matches("[value=reply]")) location.assign(next);
}

/** @param {SubmitEvent} event */
async function submit(event) {
  const form = event.target;
  if (event.defaultPrevented || !(form instanceof HTMLFormElement && form.matches(".verb"))) return;
  event.preventDefault();
  if ("kept" in form.dataset) return;
  // The button stays in its place, and takes no second tap, until the answer has come.
  form.dataset.kept = "";
  await apply(form, event.submitter).catch(() => notify([UNREACHABLE], true));
  delete form.dataset.kept;
  await refresh();
}

export function runActions() {
  document.addEventListener("submit", submit);
}
