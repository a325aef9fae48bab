// The buttons under the galleries: one for each label, with its key.

import { KIND_NAMES } from "../lib/cell-types.js";
import { button, fill, h } from "../lib/dom.js";
import { count } from "../lib/words.js";

export const relabelAs = ({ kind, label }) => ({ action: "relabel", kind, label });

export class Palette {
  element = h(".palette", { role: "toolbar", "aria-label": "Label the selected cells" });
  #kind = "white";
  #ownKind = "white";
  #drawn = "";

  /** `actions` has `judge(correction)`, `clear()` and `details()`. */
  constructor(types, actions) {
    this.types = types;
    this.actions = actions;
  }

  /** The correction that a letter stands for, if any. */
  correctionFor(key) {
    const type = this.types.of(this.#kind).find((each) => each.key === key.toLowerCase());
    return type && relabelAs(type);
  }

  /** Offer the labels of the selected cells' kind, unless the reviewer has asked for another kind's. */
  draw(cells, kind, locked) {
    const ids = String(cells.map((cell) => cell.id));
    if (kind !== this.#ownKind || ids !== this.ids) this.#kind = this.#ownKind = kind;
    this.ids = ids;
    const state = String([cells.length, this.#kind, locked]);
    if (state === this.#drawn) return;
    this.#drawn = state;

    const disabled = !cells.length;
    const act = (key, text, correction, style = "") =>
      button([h("kbd", key), text], () => this.actions.judge(correction), `.small${style}`, {
        disabled,
        "data-key": text,
      });
    const label = (type) => act(type.key.toUpperCase(), type.short, relabelAs(type));
    const switchKind = (event) => {
      this.#kind = event.target.value;
      this.draw(cells, kind, locked);
    };
    const option = ([value, text]) => h("option", { value, selected: value === this.#kind }, `${text} labels`);
    fill(
      this.element,
      h(
        ".row",
        h(
          "strong",
          { role: "status" },
          disabled
            ? locked
              ? "Select a cell to see its evidence"
              : "Select cells, then choose a label"
            : `${count(cells.length, "cell")} selected`,
        ),
        !disabled && [
          button("Clear", this.actions.clear, ".link"),
          button("Details", this.actions.details, ".small.narrow-only"),
        ],
        h("span.grow"),
        !locked && [
          act("Enter", "Confirm", { action: "confirm" }),
          act("Del", "Not a cell", { action: "reject" }),
          h(
            "select",
            { "aria-label": "Kind of label", "data-key": "kind", disabled, onchange: switchKind },
            Object.entries(KIND_NAMES).map(option),
          ),
        ],
      ),
      !locked && h(".labels", this.types.of(this.#kind).map(label)),
    );
  }
}
