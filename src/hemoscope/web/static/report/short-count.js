import { button, h } from "../lib/dom.js";

/** The choice to release a differential of too few cells, where there is one to make. */
export function shortCount({ differential: { total }, white_cells_needed, white_cells_wanted, entries }, enter) {
  const chosen = entries.release_short_count;
  if (!total || total >= white_cells_needed || !(white_cells_wanted || chosen || entries.manual_count)) return null;
  const text = `The differential has ${total} of the ${white_cells_needed} cells needed, ${chosen ? "but goes out" : "so it is withheld"}.`;
  const change = button(
    chosen ? "Withhold it" : "Release it anyway",
    () => enter({ release_short_count: !chosen }),
    ".link",
    {
      "data-key": "short count",
    },
  );
  return h(".notice.offer", h("p.grow", text), change);
}
