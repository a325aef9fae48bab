// A photo or slide that can be panned and zoomed. A small whole picture is always there; detail loads when it rests.

import { h } from "../lib/dom.js";

const MOST_ZOOM = 8; // screen pixels for each of the photo's

export class Viewer {
  canvas = h("canvas", {
    tabindex: 0,
    role: "application",
    "aria-label": "The field. Arrows move it; plus and minus zoom.",
  });
  center = [0, 0]; // in the photo's pixels
  zoom = 1;
  #layers = []; // the whole picture, then the latest detail: each an image and its box
  #pointers = new Map();
  #moved = 0;
  #resting;

  /** `urlOf(query)` gives a region's address, `overlay(context)` draws in the photo's pixels,
   * `onTap(x, y)` is a click, and `onRest(box)` says what is in view once it stops moving. */
  constructor(size, urlOf, { overlay, onTap, onRest }) {
    Object.assign(this, { size, urlOf, overlay, onTap, onRest });
    this.#load(0, [0, 0, ...size], 1600);
    const on = (type, listener) => this.canvas.addEventListener(type, listener.bind(this), { passive: false });
    on("wheel", this.#onWheel);
    on("keydown", this.#onKey);
    on("pointerdown", this.#onDown);
    on("pointermove", this.#onMove);
    on("pointerup", this.#onUp);
    on("pointercancel", (event) => this.#pointers.delete(event.pointerId));
    new ResizeObserver(() => this.canvas.isConnected && this.look(this.center, this.zoom)).observe(this.canvas);
  }

  get fittingZoom() {
    return Math.min(this.canvas.clientWidth / this.size[0], this.canvas.clientHeight / this.size[1]);
  }

  fit() {
    this.look(
      this.size.map((side) => side / 2),
      this.fittingZoom,
    );
  }

  look(center, zoom) {
    this.zoom = Math.max(this.fittingZoom, Math.min(MOST_ZOOM, zoom));
    this.center = center.map((value, axis) => Math.max(0, Math.min(this.size[axis] - 1, value)));
    this.draw();
    clearTimeout(this.#resting);
    this.#resting = setTimeout(() => this.#loadDetail(), 150);
  }

  zoomBy(factor, about = this.center) {
    const applied = Math.max(this.fittingZoom, Math.min(MOST_ZOOM, this.zoom * factor)) / this.zoom;
    this.look(
      this.center.map((value, axis) => about[axis] + (value - about[axis]) / applied),
      this.zoom * applied,
    );
  }

  draw() {
    const { canvas } = this;
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = canvas.getContext("2d");
    const scale = this.zoom * devicePixelRatio;
    context.setTransform(
      scale,
      0,
      0,
      scale,
      canvas.width / 2 - scale * this.center[0],
      canvas.height / 2 - scale * this.center[1],
    );
    for (const {
      image,
      box: [x0, y0, x1, y1],
    } of this.#layers.filter(Boolean))
      context.drawImage(image, x0, y0, x1 - x0, y1 - y0);
    this.overlay(context);
  }

  #load(layer, box, size) {
    const image = new Image();
    const [x0, y0, x1, y1] = box;
    image.src = this.urlOf(new URLSearchParams({ x0, y0, x1, y1, size }));
    image.onload = () => {
      this.#layers[layer] = { image, box };
      this.draw();
    };
  }

  #loadDetail() {
    if (!this.canvas.isConnected) return;
    const half = [this.canvas.clientWidth, this.canvas.clientHeight].map((side) => side / 2 / this.zoom);
    const from = this.center.map((value, axis) => Math.max(0, Math.floor(value - half[axis])));
    const to = this.center.map((value, axis) => Math.min(this.size[axis], Math.ceil(value + half[axis])));
    this.onRest([...from, ...to]);
    if (Math.max(...this.size) * Math.min(1, this.zoom * devicePixelRatio) <= 1600) return;
    this.#load(1, [...from, ...to], Math.min(2400, Math.max(this.canvas.width, this.canvas.height)));
  }

  #pointAt(clientX, clientY) {
    const box = this.canvas.getBoundingClientRect();
    const offset = [clientX - box.left - box.width / 2, clientY - box.top - box.height / 2];
    return this.center.map((value, axis) => value + offset[axis] / this.zoom);
  }

  #panBy(dx, dy) {
    this.look([this.center[0] + dx / this.zoom, this.center[1] + dy / this.zoom], this.zoom);
  }

  #onWheel(event) {
    event.preventDefault();
    this.zoomBy(Math.exp(-event.deltaY / 400), this.#pointAt(event.clientX, event.clientY));
  }

  #onKey(event) {
    const step = event.shiftKey ? 120 : 16;
    const pan = { ArrowLeft: [-step, 0], ArrowRight: [step, 0], ArrowUp: [0, -step], ArrowDown: [0, step] }[event.key];
    const factor = { "+": 1.4, "=": 1.4, "-": 1 / 1.4 }[event.key];
    if (pan) this.#panBy(...pan);
    else if (factor) this.zoomBy(factor);
    else if (event.key === "Enter") this.onTap(...this.center);
    else return;
    event.preventDefault();
  }

  #onDown(event) {
    this.canvas.setPointerCapture(event.pointerId);
    if (!this.#pointers.size) this.#moved = 0;
    this.#pointers.set(event.pointerId, [event.clientX, event.clientY]);
  }

  #onMove({ pointerId, clientX, clientY }) {
    if (!this.#pointers.has(pointerId)) return;
    const [x, y] = this.#pointers.get(pointerId);
    const other = [...this.#pointers].find(([id]) => id !== pointerId)?.[1];
    this.#pointers.set(pointerId, [clientX, clientY]);
    this.#moved += Math.hypot(clientX - x, clientY - y);
    if (!other) return this.#panBy(x - clientX, y - clientY);
    const spread = Math.hypot(clientX - other[0], clientY - other[1]) / Math.hypot(x - other[0], y - other[1]);
    this.zoomBy(spread, this.#pointAt(...other));
  }

  #onUp(event) {
    this.#pointers.delete(event.pointerId);
    if (this.#moved < 8 && !this.#pointers.size) this.onTap(...this.#pointAt(event.clientX, event.clientY));
  }
}
