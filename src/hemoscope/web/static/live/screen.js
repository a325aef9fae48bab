// The camera's picture, with the cells boxed, a line that says what to do, and any suspect in view.

import { fill, h } from "../lib/dom.js";

const COLORS = { red: "#00a070", platelet: "#c77700", white: "#2456ff", suspect: "#ff1f0f" };
const STALE_FROM = 0.1; // of the frame
const MOST_CLOSE_UPS = 3;

export class Screen {
  #picture = h(".picture");
  #boxes = h("canvas.boxes", { hidden: true });
  #suspects = h(".suspects", { role: "alert" });
  #line = h("p.guidance", { role: "status" });
  #markings = 0;
  element = h("section.screen", h(".stage", this.#picture, this.#suspects), this.#line);

  constructor(types) {
    this.types = types;
  }

  show(content) {
    this.clear();
    fill(this.#picture, content, this.#boxes);
  }

  /** `tone` is "plain", "good" or "act". */
  say(text, tone = "plain") {
    if (this.#line.textContent !== text) fill(this.#line, text).dataset.tone = tone;
  }

  clear() {
    this.#markings++;
    this.#boxes.hidden = true;
    fill(this.#suspects);
  }

  /** The boxes go with the picture while it trembles, and are dropped once it moves on. Says whether it has. */
  follow(shift) {
    const hasLeft = !shift || Math.hypot(...shift) > STALE_FROM;
    if (hasLeft) this.clear();
    else this.#boxes.style.translate = shift.map((share) => `${100 * share}%`).join(" ");
    return hasLeft;
  }

  /** Boxes are in shares of `frame`, which is an image or its file. */
  async mark(cells, frame) {
    this.clear();
    this.#draw(cells);
    const [marking, suspects] = [this.#markings, cells.filter((cell) => cell.suspect)];
    if (!suspects.length) return;
    const names = new Set(suspects.map((cell) => this.types.name(cell).toLowerCase()));
    fill(this.#suspects, h("strong", `▲ Suspect in view: ${[...names].join(", ")}`));
    const whole = await createImageBitmap(frame);
    if (marking === this.#markings)
      this.#suspects.append(h(".row", suspects.slice(0, MOST_CLOSE_UPS).map((cell) => closeUp(whole, cell.box))));
    whole.close();
  }

  #draw(cells) {
    const { clientWidth: width, clientHeight: height } = this.#picture;
    Object.assign(this.#boxes, { width: width * devicePixelRatio, height: height * devicePixelRatio, hidden: false });
    this.#boxes.style.translate = "";
    const context = this.#boxes.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = "600 12px sans-serif";
    const isNamed = (cell) => cell.suspect || cell.kind === "white";
    for (const cell of [...cells].sort((a, b) => isNamed(a) - isNamed(b) || a.suspect - b.suspect)) {
      const [x0, y0, x1, y1] = cell.box.map((share, index) => share * (index % 2 ? height : width));
      context.strokeStyle = context.fillStyle = COLORS[cell.suspect ? "suspect" : cell.kind];
      context.lineWidth = cell.suspect ? 4 : isNamed(cell) ? 2 : 1;
      context.strokeRect(x0, y0, x1 - x0, y1 - y0);
      if (!isNamed(cell)) continue;
      const name = this.types.find(cell)?.short ?? cell.label;
      const wide = context.measureText(name).width + 8;
      const [left, top] = [Math.min(x0 - 1, width - wide), y0 < 17 ? y1 : y0 - 17];
      context.fillRect(left, top, wide, 17);
      context.fillStyle = "#fff";
      context.fillText(name, left + 4, top + 13);
    }
  }
}

function closeUp(whole, box) {
  const [x0, y0, x1, y1] = box.map((share, index) => share * (index % 2 ? whole.height : whole.width));
  const side = 1.3 * Math.max(x1 - x0, y1 - y0);
  const canvas = h("canvas", { width: 192, height: 192 });
  canvas.getContext("2d").drawImage(whole, (x0 + x1 - side) / 2, (y0 + y1 - side) / 2, side, side, 0, 0, 192, 192);
  return canvas;
}
