// @ts-check
// Keeps a view up to date.

import { morph } from "./morph.js";

const PATIENCE_MS = 20_000;

/**
 * @param {string} address
 * @param {URLSearchParams} [body] with one, it is a POST
 * @returns {Promise<{status: number, page: Document}>} it throws if the team can't be reached
 */
export async function load(address, body) {
  const request = body ? { method: "POST", body } : {};
  const response = await fetch(address, { ...request, signal: AbortSignal.timeout(PATIENCE_MS) });
  return { status: response.status, page: new DOMParser().parseFromString(await response.text(), "text/html") };
}

/** @returns {Promise<string>} why the view may be out of date, or nothing */
export async function refresh() {
  const { status, page } = await load(location.href);
  // A tab must not go on showing the team's work once its session has ended.
  if (status === 401) location.reload();
  if (status !== 200) return "This view is out of date. Reload to see why.";
  for (const id of ["sections", "content"]) {
    const part = document.getElementById(id);
    const fresh = page.getElementById(id);
    if (part && fresh) morph(part, fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
  return "";
}

/** @param {number} seconds */
export async function keepFresh(seconds) {
  const banner = document.getElementById("stale");
  for (;;) {
    await new Promise((wake) => setTimeout(wake, seconds * 1000));
    if (document.hidden) continue;
    const trouble = await refresh().catch(() => "The team can't be reached. Is serve running? Trying again…");
    if (banner && banner.textContent !== trouble) banner.textContent = trouble;
  }
}

/**
 * A form's fields, with the button that was pressed.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export function fieldsOf(form, button) {
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) fields.append(name, String(value));
  return fields;
}

/** @param {Document} page one that reports an error */
export function causeOn(page) {
  return page.querySelector(".sentence")?.textContent ?? "You are signed out.";
}
