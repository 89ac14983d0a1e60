// @ts-check
// Files a letter at once, so that no quick tap is lost to a page that is loading, and offers to take that back.

import { notify, UNREACHABLE } from "./actions.js";
import { addressOf, causeOn, fieldsOf, load, refresh } from "./live.js";

/** @type {URLSearchParams} the letters that have been archived since the offer was last taken or closed */
let archived = new URLSearchParams();

/**
 * @param {string} inbox its address
 * @param {string[]} letters
 */
function offerUndo(inbox, letters) {
  if (!document.getElementById("unarchive")) archived = new URLSearchParams();
  for (const letter of letters) archived.append("letter", letter);
  const undo = document.createElement("button");
  undo.id = "unarchive";
  undo.textContent = "Undo";
  undo.addEventListener("click", async () => {
    const { status } = await load(`${inbox}/unarchive`, archived).catch(() => ({ status: 0 }));
    notify([status === 200 ? "It is back in your inbox." : UNREACHABLE]);
    await refresh();
  });
  notify([`${archived.size} archived. `, undo]);
}

/** @param {SubmitEvent} event */
async function file(event) {
  const form = event.target;
  if (!(form instanceof HTMLFormElement && form.matches(".filing"))) return;
  event.preventDefault();
  const address = addressOf(form);
  const fields = fieldsOf(form, event.submitter);
  const card = form.closest("article") ?? form;
  // A refresh that is under way still has the letter, and must not show it again.
  card.dataset.kept = "";
  card.hidden = true;
  try {
    const { status, page } = await load(address, fields);
    if (status !== 200) notify([`Not done: ${causeOn(page)}`], true);
    else if (address.endsWith("/inbox")) offerUndo(address, fields.getAll("letter"));
    else notify(["It is back in your inbox."]);
    await refresh();
  } catch {
    notify([UNREACHABLE], true);
  }
  delete card.dataset.kept;
  await refresh();
  // If it is still there, it was not filed.
  card.hidden = false;
}

export function runInbox() {
  document.addEventListener("submit", file);
}
