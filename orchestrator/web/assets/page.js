// @ts-check
// Every view works without this script.

import { guardApprovals } from "./approvals.js";
import { runChat } from "./chat.js";
import { keepFresh } from "./live.js";

/** @param {SubmitEvent} event */
function askFirst(event) {
  const question = event.submitter?.dataset.confirm;
  if (question && !confirm(question)) event.preventDefault();
}

document.addEventListener("submit", askFirst);
document.querySelector("[action='/sign-out']")?.addEventListener("submit", () => sessionStorage.clear());
for (const current of document.querySelectorAll(":is(.chips, #sections) [aria-current]")) {
  const row = current.parentElement;
  if (row && current instanceof HTMLElement) row.scrollLeft = current.offsetLeft - row.clientWidth / 2;
}
guardApprovals();
runChat();
const seconds = Number(document.body.dataset.refresh);
if (seconds) void keepFresh(seconds);
