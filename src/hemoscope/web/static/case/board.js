// Working through cells: the galleries, the selection, the label buttons and the evidence beside them.

import { api, apiUrl } from "../lib/api.js";
import { attempt, button, dialog, fill, h } from "../lib/dom.js";
import { facts, heatMaps, probabilities } from "../lib/explain.js";
import { percent } from "../lib/words.js";
import { openField } from "./field.js";
import { Galleries, cellName } from "./galleries.js";
import { KIND_NAMES, Palette } from "./palette.js";
import { Selection } from "./selection.js";

const MOVES = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];
const MORE = 120;
const NOTHING = {
  white: "No white cells yet.",
  red: "No red cells yet.",
  platelet: "No platelets were found.",
  unusual: "No cell is this far from normal.",
};

export class CellBoard {
  #tab = null;
  #longer = new Map(); // how many cells to show of the galleries that go past their first page
  #drawing = 0;
  #inspecting = "";
  #inspector = h("aside.inspector", { "aria-label": "The selected cell" });

  constructor(review, labels, signal) {
    Object.assign(this, { review, labels });
    this.galleries = new Galleries(review, labels, signal, {
      more: (gallery) => {
        this.#longer.set(gallery.key, Math.min(5000, gallery.cells.length + MORE));
        return this.show(this.#tab);
      },
      selectAll: (grid) => this.selection.set(grid.children, grid.firstChild),
    });
    this.palette = new Palette(labels, {
      judge: (correction) => this.#judge(correction),
      clear: () => this.selection.only(null),
      details: async () => {
        const content = await this.#details(this.selection.current.cell);
        dialog("Cell", () => h(".stack", content), ".cell-dialog");
      },
    });
    this.selection = new Selection(
      () => this.galleries.tiles,
      () => this.#selectionChanged(),
    );
    this.slider = kSlider(review);
    this.galleries.element.addEventListener("click", (event) => this.#onClick(event));
    this.galleries.element.addEventListener(
      "dblclick",
      (event) => event.target.closest(".tile") && this.#showInField(),
    );
    this.element = h(".board", h(".board-main", this.galleries.element, this.palette.element), this.#inspector);
  }

  async show(tab) {
    const drawing = ++this.#drawing;
    if (tab !== this.#tab) this.selection.set([], null, false);
    this.#tab = tab;
    const { view } = this.review;
    const finding = [...view.findings, ...view.notes].find((each) => tab === `finding.${each.code}`);
    let galleries = finding
      ? [{ key: tab, name: "Behind this finding", cells: [] }]
      : view.galleries.filter((each) => each.tab === tab);
    if (galleries.some((each) => finding || this.#longer.has(each.key))) {
      galleries = await attempt(() => Promise.all(galleries.map((each) => this.#lengthened(each, finding))));
      if (!galleries || drawing !== this.#drawing) return;
    }
    const focused = this.galleries.element.contains(document.activeElement) && document.activeElement.matches(".tile");
    const empty = !galleries.length && h("p.empty", this.review.busy ? "Analyzing…" : NOTHING[tab]);
    const lead = tab === "unusual" ? this.slider.update(empty) : finding ? h("p.lead", finding.text) : empty;
    this.galleries.draw(galleries, { lead, named: !(tab in KIND_NAMES) });
    this.selection.prune(focused);
  }

  reveal(key) {
    if (key) this.galleries.section(key)?.scrollIntoView({ block: "start" });
    else this.galleries.element.scrollTop = 0;
  }

  /** Returns whether the key meant anything here. */
  onKey(event) {
    const { selection } = this;
    const { key, target } = event;
    const control = event.ctrlKey || event.metaKey;
    const onControl = target.matches("button, a, input, summary");
    if (!selection.current) return false;
    if (MOVES.includes(key) && !target.matches("input")) {
      const tile =
        target.matches(".tile") && (selection.chosen.size || control) ? selection.neighbor(key) : selection.current;
      if (event.shiftKey) selection.extendTo(tile);
      else if (control) selection.set(selection.chosen, tile);
      else selection.only(tile);
    } else if (control && key === "a") selection.set(selection.current.parentNode.children);
    else if (control) return false;
    else if (key === " " && !onControl) selection.toggle(selection.current);
    else if (key === "Escape") selection.only(null);
    else if (!selection.chosen.size) return false;
    else if (key.toLowerCase() === "f") this.#showInField();
    else if (event.repeat)
      return false; // a key held down must not run through the gallery
    else if (key === "Enter" && !onControl) this.#judge({ action: "confirm" });
    else if (key === "Delete" || key === "Backspace") this.#judge({ action: "reject" });
    else if (this.palette.labelFor(key)) this.#judge({ action: "relabel", label: this.palette.labelFor(key) });
    else return false;
    return true;
  }

  #onClick(event) {
    const tile = event.target.closest(".tile");
    if (!tile) return;
    if (event.shiftKey) this.selection.extendTo(tile);
    else if (event.ctrlKey || event.metaKey || event.pointerType === "touch") this.selection.toggle(tile);
    else this.selection.only(tile);
  }

  #judge(correction) {
    if (this.review.refuses()) return;
    const cells = this.selection.cells.map((cell) => cell.id);
    // Keys go on to the next cell at once. A tap adds to the selection, so under a finger it starts empty.
    if (matchMedia("(pointer: coarse)").matches) this.selection.only(null);
    else this.selection.advance();
    attempt(() => this.review.correct({ ...correction, cells }));
  }

  #showInField() {
    attempt(async () => {
      const cell = await api("GET", `${this.review.path}/cells/${this.selection.current.cell.id}`);
      await openField(this.review, this.labels, cell.photo, cell);
    });
  }

  async #lengthened(gallery, finding) {
    const limit = this.#longer.get(gallery.key) ?? (finding && MORE);
    if (!limit) return gallery;
    return { ...gallery, ...(await api("GET", `${this.review.path}/galleries/${gallery.key}?limit=${limit}`)) };
  }

  #selectionChanged() {
    const { cells, current, chosen } = this.selection;
    const cell = chosen.has(current) ? current.cell : cells[0];
    this.palette.draw(cells, cell?.kind ?? (this.#tab in KIND_NAMES ? this.#tab : "white"), this.review.locked);
    const wanted = JSON.stringify(cell ?? null);
    if (wanted === this.#inspecting) return;
    this.#inspecting = wanted;
    if (!cell) return fill(this.#inspector, legend()).classList.remove("stale");
    this.#inspector.classList.add("stale");
    // Wait a moment, so that running through cells asks for no heat maps.
    setTimeout(async () => {
      if (wanted !== this.#inspecting || !this.#inspector.offsetParent) return;
      const content = await this.#details(cell).catch((error) => h("p.problem", error.message));
      if (wanted === this.#inspecting) fill(this.#inspector, content).classList.remove("stale");
    }, 120);
  }

  /** The cell at the photo's own resolution. */
  #closeUp({ photo, box }) {
    const half = 0.85 * Math.max(box[2] - box[0], box[3] - box[1], this.review.view.fields[photo].red_px);
    const [x, y] = [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2];
    const [x0, y0, x1, y1] = [x - half, y - half, x + half, y + half].map((side) => Math.max(0, Math.round(side)));
    return `${this.review.path}/photos/${photo}/image?${new URLSearchParams({ x0, y0, x1, y1, size: 600 })}`;
  }

  async #details({ id }) {
    const path = `${this.review.path}/cells/${id}`;
    const cell = await api("GET", path);
    const maps = ["crop", cell.kind === "white" && "gradcam", cell.anomaly != null && "anomaly"].filter(Boolean);
    const state = cell.rejected
      ? "rejected"
      : cell.reviewed
        ? "checked by a reviewer"
        : `${percent(cell.confidence)}${cell.doubtful ? ", doubtful" : ""}`;
    return [
      h("h2", cellName(cell, this.labels), h("small", state)),
      heatMaps((map) => apiUrl(map === "crop" ? this.#closeUp(cell) : `${path}/${map}`), maps),
      probabilities(cell.probabilities, this.labels.white),
      facts(cell),
      button([h("kbd", "F"), `Show in photo ${cell.photo + 1}`], () =>
        openField(this.review, this.labels, cell.photo, cell),
      ),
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

function kSlider(review) {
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
