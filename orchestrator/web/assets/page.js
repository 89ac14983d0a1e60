// @ts-check
// Every view works without this script.

import { runActions } from "./actions.js";
import { runApprovals } from "./approvals.js";
import { runChat } from "./chat.js";
import { keepDrafts } from "./drafts.js";
import { runInbox } from "./inbox.js";
import { keepFresh } from "./live.js";
import { guardTaps } from "./taps.js";
import { showWriting } from "./writing.js";

/** @param {SubmitEvent} event */
function askFirst(event) {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
}

document.addEventListener("submit", askFirst);
for (const current of document.querySelectorAll(".chips [aria-current]")) {
  const row = current.parentElement;
  if (row && current instanceof HTMLElement) row.scrollLeft = current.offsetLeft - row.clientWidth / 2;
}
if (document.body.matches(".app")) {
  keepDrafts();
  guardTaps();
  runActions();
  runApprovals();
  runChat();
  runInbox();
  showWriting();
  keepFresh();
}
