// @ts-check
// Keeps a view up to date. It is fetched again only when the team has news of what it shows.

import { morph } from "./morph.js";

const ROOT = document.body.dataset.root ?? "";
const IS_LIVE = "live" in document.body.dataset;
const PATIENCE_MS = 20_000;
/** However busy the team is, its news leads to no more than one fetch in this time. */
const REST_MS = 500;
const TRY_AGAIN_MS = 2_000;

/** @type {Promise<void>} the last refresh that was asked for */
let latest = Promise.resolve();
let hasNews = false;
let isResting = false;
/** @type {EventSource | undefined} */
let stream;

/**
 * @param {string} address
 * @param {URLSearchParams | FormData} [body] with one, it is a POST
 * @returns {Promise<{status: number, page: Document, url: string}>} it throws if the team can't be reached
 */
export async function load(address, body) {
  const request = body ? { method: "POST", body } : {};
  // An upload takes as long as it takes.
  const signal = body instanceof FormData ? null : AbortSignal.timeout(PATIENCE_MS);
  const response = await fetch(address, { ...request, signal });
  // These are a proxy's answers while `serve` is down.
  if ([502, 503, 504].includes(response.status)) throw new Error("the team can't be reached");
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  return { status: response.status, page, url: response.url };
}

/** @returns {Promise<string>} why the view may be out of date, or nothing */
async function fetchAndShow() {
  // A view that stands still needs only the counts on its tabs, which the cheapest view has too.
  const address = new URL(IS_LIVE ? location.href : `${ROOT}/more`, location.href);
  const { status, page, url } = await load(address.href);
  // A tab must not go on showing the team's work once its session has ended.
  if (status === 401) location.reload();
  if (status !== 200) return "This view is out of date. Reload to see why.";
  if (new URL(url).pathname !== address.pathname) {
    location.assign(url);
    return "";
  }
  for (const id of ["count-Inbox", "count-Approvals", ...(IS_LIVE ? ["content"] : [])]) {
    const part = document.getElementById(id);
    const fresh = page.getElementById(id);
    if (part && fresh) morph(part, fresh);
  }
  document.dispatchEvent(new Event("refreshed"));
  return "";
}

/** Refreshes run one at a time, so that an older one can't undo a newer. */
export function refresh() {
  latest = latest.then(async () => {
    const trouble = await fetchAndShow().catch(() => "The team can't be reached. Trying again…");
    const banner = document.getElementById("stale");
    if (banner && banner.textContent !== trouble) banner.textContent = trouble;
  });
  return latest;
}

async function hearNews() {
  hasNews = true;
  if (isResting) return;
  isResting = true;
  while (hasNews) {
    hasNews = false;
    await refresh();
    await new Promise((wake) => setTimeout(wake, REST_MS));
  }
  isResting = false;
}

/** A tab that nobody looks at holds no connection. A new stream always begins with news. */
function listen() {
  stream?.close();
  if (document.hidden) return;
  const own = new EventSource(`${ROOT}/events`);
  stream = own;
  own.addEventListener("changed", hearNews);
  own.addEventListener("step", (event) => {
    const { thread } = JSON.parse(event.data);
    if (document.querySelector(`[data-thread="${thread}"]`)) void hearNews();
  });
  own.addEventListener("error", () => {
    void hearNews();
    // The browser tries again by itself, unless it was refused.
    if (own.readyState === EventSource.CLOSED) setTimeout(() => stream === own && listen(), TRY_AGAIN_MS);
  });
  document.dispatchEvent(new CustomEvent("listening", { detail: own }));
}

export function keepFresh() {
  listen();
  document.addEventListener("visibilitychange", listen);
}

/**
 * A form's fields, with the button that was pressed.
 * @param {HTMLFormElement} form
 * @param {HTMLElement | null} button
 */
export function fieldsOf(form, button) {
  const fields = new URLSearchParams();
  for (const [name, value] of new FormData(form, button)) {
    if (typeof value === "string") fields.append(name, value);
  }
  return fields;
}

/**
 * A button named `action` would hide the form's own property.
 * @param {HTMLFormElement} form
 */
export function addressOf(form) {
  return form.getAttribute("action") ?? "";
}

/** @param {Document} page one that reports an error */
export function causeOn(page) {
  if (page.getElementById("token")) return "you are signed out.";
  return page.querySelector("main .sentence")?.textContent ?? page.title;
}
