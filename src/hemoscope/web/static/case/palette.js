// The buttons under the galleries: one for each label, with its key.

import { button, fill, h } from "../lib/dom.js";
import { count } from "../lib/words.js";

// F and Z are taken: field and undo.
const KEYS = {
  white: {
    n: "segmented_neutrophil",
    b: "band_neutrophil",
    l: "lymphocyte",
    m: "monocyte",
    e: "eosinophil",
    a: "basophil",
    t: "metamyelocyte",
    y: "myelocyte",
    p: "promyelocyte",
    x: "blast",
    r: "erythroblast",
    s: "smudge",
    v: "reactive_lymphocyte",
    o: "abnormal_lymphocyte",
    c: "plasma_cell",
    u: "unidentified",
  },
  red: {
    p: "infected",
    n: "normal",
    m: "macrocyte",
    i: "microcyte",
    h: "hypochromic",
    o: "spherocyte",
    t: "target",
    a: "stomatocyte",
    v: "ovalocyte",
    e: "elliptocyte",
    d: "teardrop",
    b: "burr",
    c: "schistocyte",
    s: "sickle",
    u: "unidentified",
  },
  platelet: { p: "platelet", g: "giant_platelet", c: "platelet_clump" },
};
export const KIND_NAMES = { white: "White cell", red: "Red cell", platelet: "Platelet" };

const short = (name) => name.replace(/ neutrophil$|(?<!Plasma) cell$/, "").replace(" lymphocyte", " lymph");

export class Palette {
  element = h(".palette", { role: "toolbar", "aria-label": "Label the selected cells" });
  #kind = "white";
  #ownKind = "white";
  #drawn = "";

  /** `actions` has `judge(correction)`, `clear()` and `details()`. */
  constructor(labels, actions) {
    this.labels = labels;
    this.actions = actions;
  }

  labelFor(key) {
    return KEYS[this.#kind][key.toLowerCase()];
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
    const keyOf = Object.fromEntries(
      Object.entries(KEYS[this.#kind]).map(([key, label]) => [label, key.toUpperCase()]),
    );
    const label = ([name, text]) => act(keyOf[name] ?? "", short(text), { action: "relabel", label: name });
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
      !locked && h(".labels", Object.entries(this.labels[this.#kind]).map(label)),
    );
  }
}
