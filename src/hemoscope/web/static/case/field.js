// A cell's place in its photo. Here a missed cell is added, and any marked one can be relabeled or rejected.

import { api, apiUrl } from "../lib/api.js";
import { attempt, button, dialog, fill, h } from "../lib/dom.js";
import { cellName } from "./galleries.js";
import { KIND_NAMES } from "./palette.js";
import { Viewer } from "./viewer.js";

export async function openField(review, labels, number, focus = null) {
  const path = `${review.path}/photos/${number}`;
  const field = review.view.fields[number];
  const editable = !review.locked && !field.refusal;
  let region = "";
  let cells = await api("GET", `${path}/cells`);
  let picked = focus; // a cell, or an empty place as {x, y}
  const marks = h("input", { type: "checkbox", checked: true, onchange: () => viewer.draw() });
  const panel = h(".row.field-panel", { "aria-live": "polite" });

  const viewer = new Viewer(field.size, (query) => apiUrl(`${path}/image?${query}`), {
    overlay: (context) => {
      const pen = new Pen(context, viewer.zoom);
      if (marks.checked) {
        for (const box of field.regions) pen.box(box, "#176b45", 1);
        for (const cell of cells) pen.cell(cell, cellName(cell, labels));
      }
      if (picked?.box) pen.box(picked.box, "#111", 3, 5);
      else if (picked) pen.cross(picked.x, picked.y, 14);
      if (viewer.canvas.matches(":focus-visible")) pen.cross(...viewer.center, 7);
    },
    onRest: ([x0, y0, x1, y1]) => {
      if (!region && cells.length >= field.cells) return; // a slide has too many to hold at once
      region = new URLSearchParams({ x0, y0, x1, y1 });
      attempt(loadCells);
    },
    onTap: (x, y) => {
      const area = ({ box }) => (box[2] - box[0]) * (box[3] - box[1]);
      const under = cells.filter(({ box }) => x >= box[0] && x <= box[2] && y >= box[1] && y <= box[3]);
      const inside = x >= 0 && y >= 0 && x < field.size[0] && y < field.size[1];
      pick(inside ? { ...under.sort((a, b) => area(a) - area(b))[0], x, y } : null);
    },
  });

  async function loadCells() {
    cells = await api("GET", `${path}/cells?${region}`);
    viewer.draw();
  }

  async function send(correction) {
    await review.correct(correction);
    await loadCells();
    pick(null);
    viewer.canvas.focus();
  }

  function pick(next) {
    picked = next;
    viewer.draw();
    if (field.refusal) return fill(panel, field.refusal.detail);
    if (!picked)
      return fill(
        panel,
        h(
          "span.muted",
          editable
            ? "Click a missed cell to add it, or a marked one to change it. With keys: arrows, then Enter."
            : "Drag to move; scroll or pinch to zoom.",
        ),
      );
    const name = picked.box
      ? h(
          "strong",
          cellName(picked, labels),
          picked.rejected && " (rejected)",
          picked.repeat && " (counted in another photo)",
        )
      : h("strong", "No cell is marked here.");
    const label = labelSelect(labels, picked.infected ? "infected" : picked.label);
    const add = () => send({ action: "add", photo: number, x: picked.x, y: picked.y, label: label.value });
    fill(
      panel,
      name,
      editable && label,
      editable &&
        picked.box && [
          button("Relabel", () => send({ action: "relabel", cells: [picked.id], label: label.value }), ".primary"),
          button("Not a cell", () => send({ action: "reject", cells: [picked.id] })),
        ],
      editable &&
        picked.x != null &&
        button(picked.box ? "Add another cell here" : "Add a missed cell", add, picked.box ? "" : ".primary"),
    );
  }

  const tools = h(
    ".row",
    button("−", () => viewer.zoomBy(1 / 1.5), "", { "aria-label": "Zoom out" }),
    button("+", () => viewer.zoomBy(1.5), "", { "aria-label": "Zoom in" }),
    button("Fit", () => viewer.fit()),
    h("label.row", marks, "Marks"),
    h("a", { href: apiUrl(`${path}/original`), download: true }, "Original"),
    field.regions.length > 0 && h("a", { href: apiUrl(`${path}/geojson`), download: true }, "GeoJSON"),
  );
  dialog(`Photo ${number + 1}: ${field.file}`, () => [viewer.canvas, h(".row.spread", panel, tools)], ".field-dialog");
  if (focus)
    viewer.look(
      [0, 1].map((axis) => (focus.box[axis] + focus.box[axis + 2]) / 2),
      64 / (field.red_px ?? 64),
    );
  else viewer.fit();
  pick(focus);
}

function labelSelect(labels, current) {
  const option = ([value, text]) => h("option", { value, selected: value === current }, text);
  const group = ([kind, title]) => h("optgroup", { label: title }, Object.entries(labels[kind]).map(option));
  return h("select", { "aria-label": "Label" }, Object.entries(KIND_NAMES).map(group));
}

/** Draws marks of a constant size on screen. Kinds differ in shape: a named box, a dot, a small box. */
class Pen {
  constructor(context, zoom) {
    Object.assign(this, { context, px: 1 / zoom });
    context.font = `600 ${12 / zoom}px system-ui, sans-serif`;
  }

  cell(cell, name) {
    const [x0, y0, x1, y1] = cell.box;
    const notable = cell.kind === "white" || cell.infected;
    const large = x1 - x0 > 14 * this.px;
    if (cell.rejected) return this.cross((x0 + x1) / 2, (y0 + y1) / 2, 5);
    if (notable) this.box(cell.box, cell.infected ? "#b3261e" : "#55309b", 2, large ? 0 : 2);
    else if (cell.kind === "platelet") this.box(cell.box, "#0b5c8a", 1);
    else if (large) this.box([(x0 + x1) / 2, (y0 + y1) / 2, (x0 + x1) / 2, (y0 + y1) / 2], "#176b45", 2, 1);
    if (notable && large) this.#text(name, x0, y0);
  }

  box([x0, y0, x1, y1], color, width, margin = 0) {
    const { context, px } = this;
    Object.assign(context, { strokeStyle: color, lineWidth: width * px });
    context.strokeRect(x0 - margin * px, y0 - margin * px, x1 - x0 + 2 * margin * px, y1 - y0 + 2 * margin * px);
  }

  cross(x, y, arm) {
    const { context, px } = this;
    context.fillStyle = "#111";
    context.fillRect(x - arm * px, y - px, 2 * arm * px, 2 * px);
    context.fillRect(x - px, y - arm * px, 2 * px, 2 * arm * px);
  }

  #text(text, x, y) {
    const { context, px } = this;
    context.fillStyle = "#fffe";
    context.fillRect(x, y - 24 * px, context.measureText(text).width + 8 * px, 17 * px);
    context.fillStyle = "#1d1b22";
    context.fillText(text, x + 4 * px, y - 11 * px);
  }
}
