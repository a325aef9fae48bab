// A cell's place in its photo. Here a missed cell is added, and any marked one can be relabeled or rejected.

import { apiUrl, ask } from "../lib/api.js";
import { KIND_NAMES } from "../lib/cell-types.js";
import { attempt, button, dialog, fill, h } from "../lib/dom.js";
import { relabelAs } from "./palette.js";
import { Pen } from "./pen.js";
import { Viewer, loadViewer } from "./viewer.js";

const MOST_MARKS = 5000; // that the server gives at once; a slide has more
const RED_CELL_ON_SCREEN_PX = 64;

export async function openCell(review, types, id) {
  const seen = review.view.revision;
  const [cell] = await Promise.all([ask(`${review.path}/cells/${id}`), loadViewer()]);
  await openField(review, types, cell.photo, { cell, seen });
}

export async function openField(review, types, number, picked = null) {
  await loadViewer();
  if (!document.querySelector(".field-dialog")) new FieldDialog(review, types, number, picked);
}

class FieldDialog {
  #cells = [];
  #seen = 0; // the revision that the marks show
  #region = "";
  #loads = 0;
  #picked; // a `cell`, a place (`x`, `y`) or both, and the revision that was `seen` on picking it
  #marks = h("input", { type: "checkbox", checked: true, onchange: () => this.viewer.draw() });
  #panel = h(".row.field-panel", { "aria-live": "polite" });

  constructor(review, types, number, picked) {
    const field = review.view.fields[number];
    const path = `${review.path}/photos/${number}`;
    Object.assign(this, { review, types, number, field, path });
    const stage = h(".viewer");
    const below = h(".row.spread", this.#panel, this.#tools());
    const element = dialog(`Photo ${number + 1}: ${field.file}`, () => [stage, below], ".field-dialog");
    const box = picked?.cell.box;
    this.viewer = new Viewer(stage, field.size, (query) => apiUrl(`${path}/image?${query}`), {
      start: box && {
        center: [(box[0] + box[2]) / 2, (box[1] + box[3]) / 2],
        zoom: field.red_px ? RED_CELL_ON_SCREEN_PX / field.red_px : 1,
      },
      overlay: (context) => this.#drawMarks(new Pen(context, this.viewer.zoom)),
      onTap: (x, y) => this.#pickAt(x, y),
      onRest: ([x0, y0, x1, y1]) => {
        if (field.cells > MOST_MARKS) this.#region = new URLSearchParams({ x0, y0, x1, y1 });
        if (this.#region || !this.#loads) load();
      },
    });
    const load = () => attempt(() => this.#load());
    review.addEventListener("change", load);
    element.addEventListener("close", () => {
      review.removeEventListener("change", load);
      this.viewer.close();
    });
    this.#pick(picked);
    this.viewer.focus();
  }

  #tools() {
    const zoom = (text, factor, label) =>
      button(text, () => this.viewer.zoomBy(factor), "", { "aria-label": label, "data-repeats": true });
    return h(
      ".row",
      zoom("−", 1 / 1.5, "Zoom out"),
      zoom("+", 1.5, "Zoom in"),
      button("Fit", () => this.viewer.fit()),
      h("label.row", this.#marks, "Marks"),
      h("a", { href: apiUrl(`${this.path}/original`), download: true }, "Original"),
      this.field.regions.length > 0 && h("a", { href: apiUrl(`${this.path}/geojson`), download: true }, "GeoJSON"),
    );
  }

  /** Bring the marks up to date. If the picked cell or place has changed, so does what is offered for it. */
  async #load() {
    const [load, seen] = [++this.#loads, this.review.view.revision];
    const cells = await ask(`${this.path}/cells?${this.#region}`);
    if (load !== this.#loads) return;
    [this.#cells, this.#seen] = [cells, seen];
    this.viewer.draw();
    const picked = this.#picked;
    if (!picked) return;
    const cell = picked.cell ? cells.find(({ id }) => id === picked.cell.id) : this.#cellAt(picked.x, picked.y);
    const state = (each) => String([each?.kind, each?.label, each?.infected, each?.rejected, each?.reviewed]);
    if (cell && state(cell) !== state(picked.cell)) this.#pick({ ...picked, cell, seen });
  }

  #drawMarks(pen) {
    if (this.#marks.checked) {
      for (const box of this.field.regions) pen.box(box, "#176b45", 1);
      for (const cell of this.#cells) pen.cell(cell, this.types.name(cell));
    }
    const picked = this.#picked;
    if (picked?.cell) pen.box(picked.cell.box, "#111", 3, 5);
    else if (picked) pen.cross(picked.x, picked.y, 14);
    if (this.viewer.cursor) pen.cross(...this.viewer.cursor, 7);
  }

  #cellAt(x, y) {
    const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
    const under = this.#cells.filter(({ box }) => x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3]);
    return under.sort((a, b) => area(a) - area(b))[0];
  }

  #pickAt(x, y) {
    const inside = x >= 0 && y >= 0 && x < this.field.size[0] && y < this.field.size[1];
    this.#pick(inside ? { cell: this.#cellAt(x, y), x, y, seen: this.#seen } : null);
  }

  #pick(picked) {
    this.#picked = picked;
    this.viewer.draw();
    const editable = !this.review.locked;
    const hint = editable
      ? "Click a missed cell to add it, or a marked one to change it. With keys: arrows, then Enter."
      : "Drag to move; scroll or pinch to zoom.";
    if (this.field.refusal) return fill(this.#panel, this.field.refusal.detail);
    if (!picked) return fill(this.#panel, h("span.muted", hint));
    const { cell } = picked;
    const name = cell
      ? [this.types.name(cell), cell.rejected && " (rejected)", cell.repeat && " (counted in another photo)"]
      : "No cell is marked here.";
    fill(this.#panel, h("strong", name), editable && this.#actions(picked));
  }

  #actions({ cell, x, y }) {
    const { rows } = this.types;
    const option = (type) =>
      h("option", { value: rows.indexOf(type), selected: type === (cell && this.types.find(cell)) }, type.name);
    const group = ([kind, label]) => h("optgroup", { label }, this.types.of(kind).map(option));
    const select = h("select", { "aria-label": "Label" }, Object.entries(KIND_NAMES).map(group));
    const labelled = () => relabelAs(rows[select.value]);
    const add = () => this.#send({ ...labelled(), action: "add", photo: this.number, x, y });
    return [
      select,
      cell && button("Relabel", () => this.#send({ ...labelled(), cells: [cell.id] }), ".primary"),
      cell && button("Not a cell", () => this.#send({ action: "reject", cells: [cell.id] })),
      x != null && (cell ? button("Add another cell here", add) : button("Add a missed cell", add, ".primary")),
    ];
  }

  async #send(correction) {
    const picked = this.#picked;
    this.#pick(null);
    this.viewer.focus();
    try {
      await this.review.correct(correction, picked.seen);
    } catch (error) {
      this.#pick({ ...picked, seen: this.review.view.revision });
      await this.#load();
      throw error;
    }
  }
}
