// @ts-check
// Sends each message once, keeps what has not been sent, and archives the answers that have been seen.

import { causeOn, fieldsOf, load, refresh } from "./live.js";

const DRAFT = `draft of ${document.querySelector("#composer")?.getAttribute("action")}`;
/** A message that may have arrived keeps its nonce, so that sending it again can't run it twice. */
const UNCONFIRMED = `nonce of the ${DRAFT}`;

/** @type {Map<string, Set<string>>} which ends of each unread answer have been on the screen */
const seenEnds = new Map();

/** @param {string} words */
function tell(words) {
  const line = document.getElementById("unsent");
  if (line) line.textContent = words;
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLTextAreaElement} box
 */
async function send(form, box) {
  const fields = fieldsOf(form, null);
  const nonce = sessionStorage.getItem(UNCONFIRMED) ?? fields.get("nonce") ?? "";
  sessionStorage.setItem(UNCONFIRMED, nonce);
  fields.set("nonce", nonce);
  const typed = box.value;
  tell("Sending…");
  try {
    const { status, page } = await load(form.action, fields);
    if (status !== 200) return tell(`Not sent: ${causeOn(page)}`);
    const next = page.querySelector("#composer [name=nonce]")?.getAttribute("value");
    if (next) form.querySelector("[name=nonce]")?.setAttribute("value", next);
  } catch {
    return tell("It may not have been sent. Your text is kept, and sending it again can't run it twice.");
  }
  sessionStorage.removeItem(UNCONFIRMED);
  if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
  sessionStorage.setItem(DRAFT, box.value);
  tell("");
  await refresh();
}

/**
 * On a touch screen Enter is the only way to start a line, and in an input method it picks a word.
 * @param {KeyboardEvent} event
 */
function meansSend(event) {
  return event.key === "Enter" && !event.shiftKey && !event.isComposing && !matchMedia("(pointer: coarse)").matches;
}

/** An answer counts as seen once its start and its end have both been on the screen. */
async function archiveWhatWasSeen() {
  const view = document.querySelector(".scroller")?.getBoundingClientRect();
  const form = document.querySelector("form#seen");
  if (!view || !(form instanceof HTMLFormElement) || document.hidden) return;
  const fields = new URLSearchParams();
  for (const answer of document.querySelectorAll("[data-letter]")) {
    const letter = answer.getAttribute("data-letter") ?? "";
    const ends = seenEnds.get(letter) ?? new Set();
    if (ends.size === 2) continue;
    const { top, bottom } = answer.getBoundingClientRect();
    if (top >= view.top - 1 && top < view.bottom) ends.add("start");
    if (bottom > view.top && bottom <= view.bottom + 1) ends.add("end");
    seenEnds.set(letter, ends);
    if (ends.size === 2) fields.append("letter", letter);
  }
  if (fields.has("letter")) await fetch(form.action, { method: "POST", body: fields, redirect: "manual" });
}

export function runChat() {
  const form = document.querySelector("form#composer");
  const box = form?.querySelector("textarea");
  if (!(form instanceof HTMLFormElement && box)) return;
  box.value ||= sessionStorage.getItem(DRAFT) ?? "";
  box.addEventListener("input", () => sessionStorage.setItem(DRAFT, box.value));
  box.addEventListener("keydown", (event) => {
    if (!meansSend(event)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (box.value.trim()) void send(form, box);
  });
  document.addEventListener("refreshed", archiveWhatWasSeen);
  document.querySelector(".scroller")?.addEventListener("scroll", archiveWhatWasSeen);
}
