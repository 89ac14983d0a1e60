// @ts-check
// Keeps what the owner has typed in this tab until it has been sent or saved, whatever happens to the page.

/** @param {string | undefined} name */
function keyOf(name) {
  return `draft of ${name}`;
}

/**
 * An edit is kept with the digest of the file that it began from, so that a clash is still found.
 * @param {HTMLTextAreaElement} box
 */
function digestField(box) {
  return box.form?.querySelector("[name=seen]");
}

/** @param {HTMLTextAreaElement} box */
export function keep(box) {
  const draft = { text: box.value, seen: digestField(box)?.getAttribute("value") };
  sessionStorage.setItem(keyOf(box.dataset.draft), JSON.stringify(draft));
}

/** @param {HTMLFormElement} form */
export function forget(form) {
  for (const box of form.querySelectorAll("textarea")) sessionStorage.removeItem(keyOf(box.dataset.draft));
}

/** @param {HTMLTextAreaElement} box */
function restore(box) {
  const draft = JSON.parse(sessionStorage.getItem(keyOf(box.dataset.draft)) ?? "null");
  if (!draft) return;
  if (draft.text === box.defaultValue) {
    // A text that was refused comes back from the server, with the digest that now counts.
    if (document.getElementById("refusal")) keep(box);
    else sessionStorage.removeItem(keyOf(box.dataset.draft));
    return;
  }
  if (draft.text !== box.value) {
    box.value = draft.text;
    document.getElementById("restored")?.removeAttribute("hidden");
  }
  digestField(box)?.setAttribute("value", draft.seen);
}

function restoreAll() {
  for (const box of document.querySelectorAll("textarea")) if (box.dataset.draft) restore(box);
}

/** A file that has been saved has no drafts, whichever of its versions they began from. */
function forgetSaved() {
  const path = document.getElementById("saved")?.dataset.saved;
  if (!path) return;
  for (const key of Object.keys(sessionStorage)) if (key.startsWith(keyOf(path))) sessionStorage.removeItem(key);
  // Coming back here later must not drop a newer draft.
  history.replaceState(null, "", location.pathname);
}

function forgetAllOnSignOut() {
  const otherTabs = new BroadcastChannel("signed out");
  otherTabs.addEventListener("message", () => sessionStorage.clear());
  document.addEventListener("submit", ({ target }) => {
    if (!(target instanceof Element && target.matches(".sign-out"))) return;
    sessionStorage.clear();
    otherTabs.postMessage(null);
  });
}

export function keepDrafts() {
  forgetSaved();
  forgetAllOnSignOut();
  restoreAll();
  document.addEventListener("refreshed", restoreAll);
  document.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLTextAreaElement && target.dataset.draft) keep(target);
  });
  const editor = document.querySelector("form#editor");
  if (!(editor instanceof HTMLFormElement)) return;
  editor.addEventListener("reset", (event) => {
    if (!confirm("Discard what you have changed?")) return event.preventDefault();
    forget(editor);
    location.assign(location.pathname);
  });
}
