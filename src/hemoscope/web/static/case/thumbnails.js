// Loads the thumbnails that come into view, many to a request.

import { api } from "../lib/api.js";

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

  /** Fill an image, whose `data-id` names its cell, once it is near the screen. */
  watch(image) {
    this.#observer.observe(image);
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
      const found = await api(
        "GET",
        `${this.#path}/thumbnails?${images.map((image) => `cells=${image.dataset.id}`).join("&")}`,
      );
      for (const image of images) image.src = found[image.dataset.id];
    } catch {
      setTimeout(() => images.forEach((image) => this.watch(image)), 3000);
    }
    this.#running--;
    this.#seen([]);
  }
}
