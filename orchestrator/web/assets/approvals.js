// @ts-check
// An answered card stays in its place and says what was done, so that a second tap finds no other card there.

import { forget } from "./drafts.js";
import { addressOf, causeOn, fieldsOf, load, refresh } from "./live.js";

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
  event.preventDefault();
  const fields = fieldsOf(form, event.submitter);
  const forms = [...card.querySelectorAll("form")];
  /** @param {boolean} isOpen */
  const offer = (isOpen) => {
    for (const each of forms) each.hidden = !isOpen;
  };
  card.dataset.kept = "";
  card.style.minHeight = `${card.offsetHeight}px`;
  offer(false);
  say(card, "Sending…");
  try {
    const { status, page } = await load(addressOf(form), fields);
    if (status === 200) forget(form);
    if (status !== 200) {
      say(card, `Not done: ${causeOn(page)}`);
      offer(status !== 400 || fields.get("answer") === "ask");
    } else if (fields.get("answer") === "ask") {
      say(card, "You have asked, and the answer goes to your inbox. Nothing is decided yet.");
      form.reset();
      offer(true);
    } else {
      const isInWords = event.submitter?.getAttribute("value") === "answer";
      say(card, isInWords ? `You answered “${fields.get("note")}”.` : `You chose “${event.submitter?.textContent}”.`);
    }
  } catch {
    say(card, "It may not have been sent, since the team can't be reached.");
    offer(true);
  }
  await refresh();
}

export function runApprovals() {
  document.addEventListener("submit", answer);
}
