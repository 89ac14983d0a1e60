// @ts-check
// No tap may act on something that nobody has read. So a card or a button that has just appeared or moved ignores taps.

const GUARDED = ".question, .verb, #archive-all";
const SETTLING_MS = 1_500;

/** @type {WeakMap<Element, {place: {x: number, y: number}, since: number}>} */
const lastMoves = new WeakMap();

/**
 * Where its buttons lie, however far the reader has scrolled. A chat grows upwards from its foot.
 * @param {Element} element
 */
function placeOf(element) {
  const { left, bottom } = element.getBoundingClientRect();
  return { x: left, y: bottom + scrollY + (element.closest(".scroller")?.scrollTop ?? 0) };
}

/** @param {boolean} isNews whether a move was none of the reader's doing */
function notePlaces(isNews) {
  for (const element of document.querySelectorAll(GUARDED)) {
    const last = lastMoves.get(element);
    const place = placeOf(element);
    const distance = last ? Math.hypot(last.place.x - place.x, last.place.y - place.y) : Infinity;
    // Stop asks first, and must work on a view that never stands still.
    const hasMoved = isNews && distance > 2 && !element.querySelector("[data-confirm]");
    const isNewCard = !last && element.matches(".question");
    lastMoves.set(element, { place, since: hasMoved || isNewCard ? performance.now() : (last?.since ?? -Infinity) });
  }
}

/** @param {MouseEvent} event */
function ignoreHastyTap(event) {
  const button = event.target instanceof Element ? event.target.closest("button") : null;
  const element = button?.closest(GUARDED);
  // A key presses the button that has the focus, wherever that has moved. Nobody types words by a slip either.
  const isTap = event.detail > 0;
  if (!element || !isTap || element.matches(".verb:has([name=text])")) return;
  const hasSettled = performance.now() - (lastMoves.get(element)?.since ?? Infinity) >= SETTLING_MS;
  if (event.detail > 1 || !hasSettled || element.matches(".verb[data-kept]")) event.preventDefault();
}

export function guardTaps() {
  notePlaces(false);
  document.addEventListener("refreshed", () => notePlaces(true));
  for (const own of ["input", "toggle", "scroll"]) document.addEventListener(own, () => notePlaces(false), true);
  addEventListener("resize", () => notePlaces(false));
  document.addEventListener("click", ignoreHastyTap);
}
