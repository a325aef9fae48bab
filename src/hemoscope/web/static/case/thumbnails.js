// Loads the thumbnails that come into view, many to a request.

import { ask } from "../lib/api.js";
import { h } from "../lib/dom.js";

const BATCH = 24;
const AT_ONCE = 2;

export class Thumbnails {
  #path;
  #wanted = new Set();
  #running = 0;
  #observer = new IntersectionObserver((entries) => this.#seen(entries), { scrollMargin: "400px" });

  constructor(path, signal) {
    this.#path = path;
    signal.addEventListener("abort", () => {
      this.#observer.disconnect();
      this.#wanted.clear();
    });
  }

  /** A cell's picture, which loads once it is near the screen. */
  image(id) {
    const image = h("img", { alt: "", "data-id": id, draggable: "false" });
    this.#observer.observe(image);
    return image;
  }

  #seen(entries) {
    for (const { target, isIntersecting } of entries) this.#wanted[isIntersecting ? "add" : "delete"](target);
    while (this.#wanted.size && this.#running < AT_ONCE) this.#load();
  }

  async #load() {
    const images = [...this.#wanted].slice(0, BATCH);
    for (const image of images) {
      this.#wanted.delete(image);
      this.#observer.unobserve(image);
    }
    this.#running++;
    try {
      const found = await ask(
        `${this.#path}/thumbnails?${images.map((image) => `cells=${image.dataset.id}`).join("&")}`,
      );
      for (const image of images) image.src = found[image.dataset.id];
    } catch {
      setTimeout(() => images.forEach((image) => this.#observer.observe(image)), 3000);
    }
    this.#running--;
    this.#seen([]);
  }
}
