// A photo or slide in OpenSeadragon, with marks drawn over it. Places are in the photo's pixels.

import { h } from "../lib/dom.js";

const MOST_ZOOM = 8; // screen pixels for each of the photo's
const TILE_PX = 1600; // most photos are one tile, and so one request
const PAN_PX = { fine: 16, coarse: 120 };
const PANS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const ZOOMS = { "+": 1.4, "=": 1.4, "-": 1 / 1.4 };
let loading = null;

/** The library is larger than all the pages together, so only a case loads it, once its cells are shown. */
export function loadViewer() {
  return (loading ??= new Promise((resolve, reject) => {
    const onerror = () => {
      loading = null;
      reject(new Error("The server cannot be reached."));
    };
    // Finding this inert element, it adds no inline style, which the pages' security policy forbids.
    const standIn = document.createElementNS(null, "style");
    standIn.setAttribute("data-openseadragon-mobile-css", "");
    const src = "/static/vendor/openseadragon/openseadragon.min.js";
    document.head.append(standIn, h("script", { src, onload: resolve, onerror }));
  }));
}

export class Viewer {
  #marks = h("canvas.marks");
  #dragon;
  #aiming = false;

  /**
   * `element` must be on the page. `urlOf(query)` gives a region's address, `overlay(context)` draws the marks,
   * `onTap(x, y)` is a click, and `onRest(box)` says what is in view once it stops moving.
   */
  constructor(element, size, urlOf, { start, overlay, onTap, onRest }) {
    Object.assign(this, { size, overlay, onTap });
    const dragon = (this.#dragon = OpenSeadragon({
      element,
      tileSources: tileSource(size, urlOf),
      drawer: "canvas",
      showNavigationControl: false,
      immediateRender: true,
      animationTime: 0.25,
      maxZoomPixelRatio: MOST_ZOOM,
      minZoomImageRatio: 1,
      maxImageCacheCount: 24,
      imageLoaderLimit: 2,
      tileRetryMax: 3,
      gestureSettingsMouse: { clickToZoom: false },
      gestureSettingsTouch: { dblClickToZoom: false },
    }));
    dragon.canvas.append(this.#marks);
    Object.assign(dragon.canvas, { role: "application", ariaLabel: "The field. Arrows move it; plus and minus zoom." });
    dragon.addHandler("open", () => {
      if (start) this.#look(start.center, start.zoom);
      onRest(this.#inView());
    });
    dragon.addHandler("update-viewport", () => this.draw());
    dragon.addHandler("animation-finish", () => onRest(this.#inView()));
    dragon.addHandler("canvas-click", ({ quick, position }) => {
      const { x, y } = dragon.viewport.viewerElementToImageCoordinates(position);
      if (quick) onTap(x, y);
    });
    dragon.addHandler("canvas-key", (event) => this.#onKey(event));
  }

  get zoom() {
    const { viewport } = this.#dragon;
    return viewport.viewportToImageZoom(viewport.getZoom(true));
  }

  /** Where Enter taps, once the arrows are in use. Until then it would only hide the cell in the middle. */
  get cursor() {
    return this.#aiming && this.#dragon.canvas.matches(":focus") ? this.#center() : null;
  }

  fit() {
    this.#dragon.viewport.goHome();
  }

  zoomBy(factor) {
    this.#dragon.viewport.zoomBy(factor).applyConstraints();
  }

  focus() {
    this.#dragon.canvas.focus();
  }

  close() {
    this.#dragon.destroy();
  }

  draw() {
    if (!this.#dragon.isOpen()) return;
    const marks = this.#marks;
    marks.width = marks.clientWidth * devicePixelRatio;
    marks.height = marks.clientHeight * devicePixelRatio;
    const corner = this.#dragon.viewport.imageToViewerElementCoordinates(new OpenSeadragon.Point(0, 0));
    const context = marks.getContext("2d");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.transform(this.zoom, 0, 0, this.zoom, corner.x, corner.y);
    this.overlay(context);
  }

  #look(center, zoom) {
    const { viewport } = this.#dragon;
    viewport.zoomTo(Math.max(viewport.getMinZoom(), viewport.imageToViewportZoom(zoom)), null, true);
    viewport.panTo(viewport.imageToViewportCoordinates(...center), true);
  }

  #center() {
    const { viewport } = this.#dragon;
    const { x, y } = viewport.viewportToImageCoordinates(viewport.getCenter());
    return [x, y];
  }

  #inView() {
    const { viewport } = this.#dragon;
    const { x, y, width, height } = viewport.viewportToImageRectangle(viewport.getBounds());
    return [x, y, x + width, y + height].map((side, at) => Math.max(at < 2 ? 0 : 1, Math.round(side)));
  }

  /** Its own keys move too far to aim at a cell, and can flip the photo under the marks. */
  #onKey(event) {
    const { key, shiftKey } = event.originalEvent;
    event.preventDefaultAction = true;
    if (key in PANS) {
      this.#aiming = true;
      const step = (shiftKey ? PAN_PX.coarse : PAN_PX.fine) / this.zoom;
      const within = (value, axis) => Math.max(0, Math.min(this.size[axis] - 1, value + step * PANS[key][axis]));
      this.#look(this.#center().map(within), this.zoom);
    } else if (key in ZOOMS) this.zoomBy(ZOOMS[key]);
    else if (key === "Enter") this.onTap(...this.#center());
    else return;
    event.originalEvent.preventDefault();
  }
}

/** A pyramid whose tiles the server cuts on demand. Its lowest level is the whole picture in one tile. */
function tileSource([width, height], urlOf) {
  const maxLevel = Math.ceil(Math.log2(Math.max(width, height)));
  const minLevel = maxLevel - Math.max(0, Math.ceil(Math.log2(Math.max(width, height) / TILE_PX)));
  const getTileUrl = (level, column, row) => {
    const reduction = 2 ** (maxLevel - level);
    const side = TILE_PX * reduction;
    const [x0, y0] = [column * side, row * side];
    const [x1, y1] = [Math.min(width, x0 + side), Math.min(height, y0 + side)];
    const size = Math.max(16, Math.ceil(Math.max(x1 - x0, y1 - y0) / reduction));
    return urlOf(new URLSearchParams({ x0, y0, x1, y1, size }));
  };
  return { width, height, tileSize: TILE_PX, minLevel, maxLevel, getTileUrl };
}
