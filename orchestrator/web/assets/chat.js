// @ts-check
// Sends each message once, opens a long answer at its start, and archives the answers that have been seen.

import { keep } from "./drafts.js";
import { addressOf, causeOn, fieldsOf, load, refresh } from "./live.js";

/** A message that may have arrived keeps its nonce, so that sending it again can't run it twice. */
const UNCONFIRMED = `nonce of the message to ${document.querySelector("#composer")?.getAttribute("action")}`;
/** A page can't keep chosen files when it is left, so it keeps their names. */
const CHOSEN = `files of the message to ${document.querySelector("#composer")?.getAttribute("action")}`;

/** @type {Map<string, Set<string>>} which ends of each unread answer have been on the screen */
const seenEnds = new Map();
/** @type {WeakSet<Element>} */
const knownAnswers = new WeakSet();
let isSending = false;
let wasAtTheFoot = true;

/**
 * @param {string} id
 * @param {(string | Node)[]} content
 */
function tell(id, ...content) {
  document.getElementById(id)?.replaceChildren(...content);
}

/** @param {HTMLInputElement} picker */
function showChosen(picker) {
  const files = [...(picker.files ?? [])];
  const tooLarge = files.find((file) => file.size > Number(picker.dataset.largest));
  if (tooLarge) picker.value = "";
  tell("unsent", ...(tooLarge ? [`${tooLarge.name} is over 100 MiB. Shrink it or split it.`] : []));
  const names = tooLarge ? "" : files.map((file) => file.name).join(", ");
  sessionStorage.setItem(CHOSEN, names);
  if (!names) return tell("chosen");
  const remove = document.createElement("button");
  remove.type = "button";
  remove.className = "link";
  remove.textContent = "Remove";
  remove.addEventListener("click", () => {
    picker.value = "";
    showChosen(picker);
  });
  tell("chosen", `📎 ${names}`, remove);
}

/**
 * @param {HTMLFormElement} form
 * @param {HTMLTextAreaElement} box
 * @param {HTMLInputElement} picker
 */
async function send(form, box, picker) {
  const fields = picker.value ? new FormData(form) : fieldsOf(form, null);
  const nonce = sessionStorage.getItem(UNCONFIRMED) ?? String(fields.get("nonce"));
  sessionStorage.setItem(UNCONFIRMED, nonce);
  fields.set("nonce", nonce);
  const typed = box.value;
  tell("unsent", "Sending…");
  try {
    const { status, page } = await load(addressOf(form), fields);
    if (status !== 200) return tell("unsent", `Not sent: ${causeOn(page)}`);
    const next = page.querySelector("#composer [name=nonce]")?.getAttribute("value");
    if (next) form.querySelector("[name=nonce]")?.setAttribute("value", next);
  } catch {
    return tell("unsent", "It may not have been sent. Your text is kept, and sending it again can't run it twice.");
  }
  sessionStorage.removeItem(UNCONFIRMED);
  if (box.value.startsWith(typed)) box.value = box.value.slice(typed.length);
  keep(box);
  picker.value = "";
  showChosen(picker);
  if (document.getElementById("later")) return location.assign(location.pathname);
  document.querySelector(".scroller")?.scrollTo(0, 0);
  void refresh();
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
    const letters = answer.getAttribute("data-letter") ?? "";
    const ends = seenEnds.get(letters) ?? new Set();
    if (ends.size === 2) continue;
    const { top, bottom } = answer.getBoundingClientRect();
    if (top >= view.top - 1 && top < view.bottom) ends.add("start");
    if (bottom > view.top && bottom <= view.bottom + 1) ends.add("end");
    seenEnds.set(letters, ends);
    if (ends.size === 2) for (const name of letters.split("/")) fields.append("letter", name);
  }
  if (fields.has("letter")) await fetch(addressOf(form), { method: "POST", body: fields, redirect: "manual" });
}

/** The chat is laid out from its foot, where a long answer would show only its last lines. */
function showStartOfNewAnswer() {
  const scroller = document.querySelector(".scroller");
  const answers = [...document.querySelectorAll(".answer")];
  const latest = answers.at(-1);
  const isNew = latest && !knownAnswers.has(latest) && latest.parentElement?.matches(":last-of-type");
  for (const answer of answers) knownAnswers.add(answer);
  if (!scroller || !latest || !isNew || !wasAtTheFoot || scroller.querySelector(".question:not([data-kept])")) return;
  if (latest.getBoundingClientRect().top < scroller.getBoundingClientRect().top) latest.scrollIntoView();
}

export function runChat() {
  const form = document.querySelector("form#composer");
  const box = form?.querySelector("textarea");
  const picker = form?.querySelector("[type=file]");
  const scroller = document.querySelector(".scroller");
  if (!(form instanceof HTMLFormElement && box && picker instanceof HTMLInputElement && scroller)) return;
  // On a phone, the keyboard would cover what there is to read.
  if (!matchMedia("(pointer: coarse)").matches) box.focus();
  if (sessionStorage.getItem(UNCONFIRMED) && box.value) tell("unsent", "This may not have been sent yet.");
  const lost = sessionStorage.getItem(CHOSEN);
  if (picker.value) showChosen(picker);
  else if (lost) tell("unsent", `Attach ${lost} again. Files are not kept when the page is left.`);
  box.addEventListener("keydown", (event) => {
    if (!meansSend(event)) return;
    event.preventDefault();
    form.requestSubmit();
  });
  box.addEventListener("paste", ({ clipboardData }) => {
    if (!clipboardData?.files.length) return;
    picker.files = clipboardData.files;
    showChosen(picker);
  });
  picker.addEventListener("change", () => showChosen(picker));
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (isSending || !(box.value.trim() || picker.value)) return;
    isSending = true;
    await send(form, box, picker);
    isSending = false;
  });
  scroller.addEventListener("scroll", () => {
    wasAtTheFoot = scroller.scrollTop > -40;
    void archiveWhatWasSeen();
  });
  document.addEventListener("refreshed", () => {
    showStartOfNewAnswer();
    void archiveWhatWasSeen();
  });
  showStartOfNewAnswer();
}
