// @ts-check
// Shows a reply while the model is writing it.

/** @type {Map<string, {text: string, isOver: boolean}>} each run's latest reply */
const replies = new Map();

function show() {
  for (const place of document.querySelectorAll("[data-run]")) {
    const text = replies.get(place.getAttribute("data-run") ?? "")?.text.trim() ?? "";
    if (place.textContent !== text) place.textContent = text;
  }
}

/** @param {MessageEvent} event */
function hearText(event) {
  const { run, text } = JSON.parse(event.data);
  const before = replies.get(run);
  replies.set(run, { text: before && !before.isOver ? before.text + text : text, isOver: false });
  show();
}

/**
 * A step ends a reply. It stays on show until the next one begins, or the answer takes its place.
 * @param {MessageEvent} event
 */
function hearStep(event) {
  const { run } = JSON.parse(event.data);
  const reply = replies.get(run);
  if (reply && document.querySelector(`[data-run="${run}"]`)) reply.isOver = true;
  else replies.delete(run);
}

/** @param {EventSource} stream */
function follow(stream) {
  stream.addEventListener("text", hearText);
  stream.addEventListener("step", hearStep);
  // Each connection begins with all that has been written so far.
  stream.addEventListener("open", () => {
    for (const reply of replies.values()) reply.isOver = true;
  });
}

export function showWriting() {
  document.addEventListener("refreshed", show);
  document.addEventListener("listening", (event) => {
    if (event instanceof CustomEvent) follow(event.detail);
  });
}
