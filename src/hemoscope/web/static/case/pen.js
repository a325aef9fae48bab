/** Draws marks of a constant size on screen. Kinds differ in shape: a named box, a dot, a small box. */
export class Pen {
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
