// Who changed what, with the cells that were changed.

import { ask } from "../lib/api.js";
import { button, h, table } from "../lib/dom.js";
import { moment, number } from "../lib/words.js";
import { openCell } from "./field.js";

const CELLS_SHOWN = 8;

export async function historyPane(review, types, thumbnails) {
  const picture = (id) =>
    button(thumbnails.image(id), () => openCell(review, types, id), ".thumb", { "aria-label": `Show cell ${id}` });
  const line = ({ at, user_name, text, data }) => {
    const cells = data.cells ?? data.change?.cells ?? [];
    const more = cells.length > CELLS_SHOWN && h("small", `and ${number(cells.length - CELLS_SHOWN)} more`);
    const what = [h("p.comment", text), cells.length > 0 && h(".row", cells.slice(0, CELLS_SHOWN).map(picture), more)];
    return h("tr", h("td", moment(at)), h("td.id", h("span", user_name)), h("td.wide", what));
  };
  return h(
    ".card.flush",
    table(["When", "Who", "What"], (await ask(`${review.path}/trail`)).map(line), ".worklist.folds"),
  );
}
