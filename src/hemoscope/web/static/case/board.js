// Working through cells: the galleries, the selection, the label buttons and the evidence beside them.

import { ask } from "../lib/api.js";
import { KIND_NAMES } from "../lib/cell-types.js";
import { attempt, dialog, h } from "../lib/dom.js";
import { openCell } from "./field.js";
import { Galleries } from "./galleries.js";
import { Inspector } from "./inspector.js";
import { kSlider } from "./k-slider.js";
import { Palette } from "./palette.js";
import { Selection } from "./selection.js";

const MOVES = ["ArrowLeft", "ArrowRight", "ArrowUp", "ArrowDown", "Home", "End"];
const MORE = 120;
const REACTION_MS = 600; // a key this soon after a refusal was meant for the next cell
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
  #seen = 0; // the revision that the tiles show
  #refusedAt = -Infinity;
  #refused = []; // cells of a refused change that the galleries would not show

  constructor(review, types, thumbnails) {
    this.review = review;
    this.inspector = new Inspector(review, types);
    this.galleries = new Galleries(types, thumbnails, {
      more: (gallery) => {
        this.#longer.set(gallery.key, Math.min(5000, gallery.cells.length + MORE));
        return this.show(this.#tab);
      },
      selectAll: (grid) => this.selection.set(grid.children, grid.firstChild),
    });
    this.palette = new Palette(types, {
      judge: (correction) => this.#judge(correction),
      clear: () => this.selection.only(null),
      details: async () => {
        const content = await this.inspector.details(this.selection.current.cell);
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
    this.element = h(".board", h(".board-main", this.galleries.element, this.palette.element), this.inspector.element);
  }

  async show(tab) {
    const drawing = ++this.#drawing;
    if (tab !== this.#tab) {
      this.selection.set([], null, false);
      this.#refused = [];
    }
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
    this.#seen = view.revision;
    if (this.#refused.length) galleries = [this.#refusedGallery(galleries), ...galleries].filter((each) => each.count);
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
    else if (key === "Enter" && !onControl) this.#judge({ action: "confirm" });
    else if (key === "Delete" || key === "Backspace") this.#judge({ action: "reject" });
    else if (this.palette.correctionFor(key)) this.#judge(this.palette.correctionFor(key));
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
    if (this.review.refuses() || performance.now() - this.#refusedAt < REACTION_MS) return;
    const tiles = [...this.selection.chosen];
    const cells = tiles.map((tile) => tile.cell.id);
    // Keys go on to the next cell at once. A tap adds to the selection, so under a finger it starts empty.
    if (matchMedia("(pointer: coarse)").matches) this.selection.only(null);
    else this.selection.advance();
    for (const tile of tiles) tile.classList.add("pending");
    this.#refused = this.#refused.filter(({ id }) => !cells.includes(id));
    attempt(async () => {
      try {
        await this.review.correct({ ...correction, cells }, this.#seen);
      } catch (error) {
        this.selection.only(null);
        await this.#goBackTo(cells, error.cells ?? []).catch(() => {});
        throw error;
      } finally {
        for (const tile of tiles) tile.classList.remove("pending");
      }
    });
  }

  /** Select the cells of a refused change again, so that repeating it cannot hit another. */
  async #goBackTo(ids, disputed) {
    const fetched = disputed.slice(0, MORE).map((id) => ask(`${this.review.path}/cells/${id}`));
    this.#refused = await Promise.all(fetched);
    await this.show(this.#tab);
    const tiles = this.galleries.tiles.filter((tile) => ids.includes(tile.cell.id));
    this.selection.set(tiles, tiles.find((tile) => disputed.includes(tile.cell.id)) ?? tiles[0]);
    this.#refusedAt = performance.now();
  }

  #refusedGallery(galleries) {
    const shown = new Set(galleries.flatMap((each) => each.cells).map(({ id }) => id));
    const cells = this.#refused.filter(({ id }) => !shown.has(id));
    return { key: "refused", name: "Changed by a colleague", cells, count: cells.length, named: true };
  }

  #showInField() {
    attempt(() => openCell(this.review, this.palette.types, this.selection.current.cell.id));
  }

  async #lengthened(gallery, finding) {
    const limit = this.#longer.get(gallery.key) ?? (finding && MORE);
    if (!limit) return gallery;
    return { ...gallery, ...(await ask(`${this.review.path}/galleries/${gallery.key}?limit=${limit}`)) };
  }

  #selectionChanged() {
    const { cells, current, chosen } = this.selection;
    const cell = chosen.has(current) ? current.cell : cells[0];
    this.palette.draw(cells, cell?.kind ?? (this.#tab in KIND_NAMES ? this.#tab : "white"), this.review.locked);
    this.inspector.show(cell);
  }
}
