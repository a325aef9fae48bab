// How far from normal a cell must lie to be called unusual.

import { attempt, fill, h } from "../lib/dom.js";

export function kSlider(review) {
  const value = h("strong");
  const note = h("div");
  const input = h("input", { type: "range", min: 1, max: 10, step: 0.5, "aria-label": "k, in standard deviations" });
  let sending;
  input.addEventListener("input", () => {
    value.textContent = `k = ${input.value}`;
    clearTimeout(sending);
    sending = setTimeout(() => {
      sending = null;
      attempt(() => review.correct({ action: "k", k: Number(input.value) }));
    }, 250);
  });
  const hint = h(
    "small",
    "A cell is unusual when it lies more than k standard deviations from normal cells. It keeps its label and is still counted.",
  );
  const element = h(
    "div",
    h(".lead.k-slider", h(".row", h("span", "More cells"), input, h("span", "Fewer"), value), hint),
    note,
  );
  const update = (empty) => {
    if (!sending) value.textContent = `k = ${(input.value = review.view.k)}`;
    input.disabled = review.locked;
    fill(note, empty);
    return element;
  };
  return { update };
}
