// The evidence for the selected cell, beside the galleries.

import { apiUrl, ask } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { facts, heatMaps, probabilities } from "../lib/explain.js";
import { percent } from "../lib/words.js";
import { openCell } from "./field.js";

export class Inspector {
  element = h("aside.inspector", { "aria-label": "The selected cell" });
  #showing = "";

  constructor(review, types) {
    Object.assign(this, { review, types });
  }

  show(cell) {
    const wanted = JSON.stringify(cell ?? null);
    if (wanted === this.#showing) return;
    this.#showing = wanted;
    if (!cell) return fill(this.element, legend()).classList.remove("stale");
    this.element.classList.add("stale");
    // Wait a moment, so that running through cells asks for no heat maps.
    setTimeout(async () => {
      if (wanted !== this.#showing || !this.element.offsetParent) return;
      const content = await this.details(cell).catch((error) => h("p.problem", error.message));
      if (wanted === this.#showing) fill(this.element, content).classList.remove("stale");
    }, 120);
  }

  /** The cell at the photo's own resolution. */
  #closeUp({ photo, box }) {
    const half = 0.85 * Math.max(box[2] - box[0], box[3] - box[1], this.review.view.fields[photo].red_px);
    const [x, y] = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
    const [x0, y0, x1, y1] = [x - half, y - half, x + half, y + half].map((side) => Math.max(0, Math.round(side)));
    return `${this.review.path}/photos/${photo}/image?${new URLSearchParams({ x0, y0, x1, y1, size: 600 })}`;
  }

  async details({ id }) {
    const path = `${this.review.path}/cells/${id}`;
    const cell = await ask(path);
    const maps = ["crop", cell.kind === "white" && "gradcam", cell.anomaly != null && "anomaly"].filter(Boolean);
    const state = cell.rejected
      ? "rejected"
      : cell.reviewed
        ? "checked by a reviewer"
        : `${percent(cell.confidence)}${cell.doubtful ? ", doubtful" : ""}`;
    return [
      h("h2", this.types.name(cell), h("small", state)),
      heatMaps((map) => apiUrl(map === "crop" ? this.#closeUp(cell) : `${path}/${map}`), maps),
      probabilities(cell, this.types),
      facts(cell),
      button([h("kbd", "F"), `Show in photo ${cell.photo + 1}`], () => openCell(this.review, this.types, id)),
    ];
  }
}

function legend() {
  const marks = [
    ["?", "Doubtful. These come first."],
    ["✓", "Checked by a reviewer."],
    ["◇", "Unlike normal cells."],
  ];
  return h(
    ".stack.legend",
    h("h2", "Check the cells"),
    h(
      "p",
      "Click a cell to see its evidence. If its label is wrong, press the right label’s letter or click its button.",
    ),
    h("p", "Shift-click or Ctrl-click selects many."),
    h(
      "dl.facts",
      marks.map(([mark, text]) => [h("dt", mark), h("dd", text)]),
    ),
  );
}
