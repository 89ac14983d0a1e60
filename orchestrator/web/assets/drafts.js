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
  // A text that was refused comes back from the server, with the digest that now counts.
  if (draft.text === box.defaultValue) return keep(box);
  if (draft.text !== box.value) box.value = draft.text;
  digestField(box)?.setAttribute("value", draft.seen);
}

function restoreAll() {
  for (const box of document.querySelectorAll("textarea")) if (box.dataset.draft) restore(box);
}

export function keepDrafts() {
  sessionStorage.removeItem(keyOf(document.getElementById("saved")?.dataset.saved));
  restoreAll();
  document.addEventListener("refreshed", restoreAll);
  document.addEventListener("input", ({ target }) => {
    if (target instanceof HTMLTextAreaElement && target.dataset.draft) keep(target);
  });
  document.addEventListener("submit", ({ target }) => {
    if (target instanceof Element && target.matches(".sign-out")) sessionStorage.clear();
  });
  const editor = document.querySelector("form#editor");
  if (!(editor instanceof HTMLFormElement)) return;
  editor.addEventListener("reset", () => {
    forget(editor);
    location.assign(location.pathname);
  });
}
