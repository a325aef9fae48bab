// One gesture has one effect. The repeats are stopped here, before any page sees them, so no button needs a guard.

const DOUBLE_TAP = { ms: 400, px: 24 };
const MOVING_KEYS = /^(Arrow|Page|Tab$|[-+=]$)/;
let lastTap = null;
let pressed = null;
const redraws = new Map();

export const isTyping = (event) => event.target.matches("input:not([type=range], [type=checkbox]), select, textarea");

export function actOnce() {
  const stop = (event) => {
    event.preventDefault();
    event.stopImmediatePropagation();
  };
  addEventListener("click", (event) => isSecondClick(event) && stop(event), { capture: true });
  addEventListener("keydown", (event) => (isHeld(event) || passedOn(event)) && stop(event), { capture: true });
  addEventListener("pointerdown", ({ target, button }) => (pressed = button ? null : target.closest("button, a")));
  for (const type of ["pointerup", "pointercancel"]) addEventListener(type, () => setTimeout(release));
}

/** A button that is redrawn while it is pressed loses the click, so the redrawing waits. Says whether it does. */
export function postponed(element, redraw) {
  if (!element.contains(pressed)) return false;
  redraws.set(element, redraw);
  return true;
}

function release() {
  pressed = null;
  for (const redraw of redraws.values()) redraw();
  redraws.clear();
}

/** By the second click of a pair, another patient's button may lie under the pointer. `data-repeats` opts out. */
function isSecondClick(event) {
  if (!event.target.closest("button, a, .link") || event.target.closest("[data-repeats]")) return false;
  if (event.pointerType !== "touch") return event.detail > 1;
  const before = lastTap; // phones do not count taps alike
  lastTap = event;
  return (
    before !== null &&
    event.timeStamp - before.timeStamp < DOUBLE_TAP.ms &&
    Math.hypot(event.clientX - before.clientX, event.clientY - before.clientY) < DOUBLE_TAP.px
  );
}

/** A key that is held down may move or type, and nothing else. */
function isHeld(event) {
  return event.repeat && !MOVING_KEYS.test(event.key) && (event.key === "Enter" || !isTyping(event));
}

/** A barcode scanner ends each id with Enter. In a form that takes ids, that goes to the next field and sends nothing. */
function passedOn(event) {
  const { key, target } = event;
  if (key !== "Enter" || !target.matches("input, select") || !target.form?.elements.specimen_id) return false;
  const fields = [...target.form.querySelectorAll("input, select, textarea")].filter((each) => each.offsetParent);
  fields[fields.indexOf(target) + 1]?.focus();
  return true;
}
