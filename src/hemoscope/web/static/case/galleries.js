// Draws galleries of cells. Tiles and sections are kept between drawings, so a relabel moves only what changed.

import { button, fill, h } from "../lib/dom.js";
import { number, percent } from "../lib/words.js";

export class Galleries {
  element = h(".galleries");
  #tiles = new Map();
  #sections = new Map();

  /** `actions` has `more(gallery)` and `selectAll(grid)`. */
  constructor(types, thumbnails, actions) {
    Object.assign(this, { types, thumbnails, actions });
  }

  /** The tiles on show, in reading order. Each has its `cell`. */
  get tiles() {
    return [...this.element.querySelectorAll(".tile")];
  }

  draw(galleries, { lead, named }) {
    arrange(
      this.element,
      [lead, ...galleries.map((gallery) => this.#section(gallery, named || gallery.named))].filter(Boolean),
    );
  }

  section(key) {
    return this.#sections.get(key);
  }

  #section(gallery, named) {
    if (!this.#sections.has(gallery.key)) {
      const grid = h(".grid", { role: "listbox", "aria-multiselectable": true });
      this.#sections.set(gallery.key, h("section.gallery", h("header"), grid, h("footer")));
    }
    const section = this.#sections.get(gallery.key);
    const [header, grid, footer] = section.children;
    const doubtful = gallery.cells.filter((cell) => cell.doubtful).length;
    const hidden = gallery.count - gallery.cells.length;
    fill(
      header,
      h("h2", gallery.name, h("span.count", number(gallery.count))),
      doubtful > 0 && !hidden && h("span.muted", `${doubtful} doubtful`),
      button(hidden ? "Select those shown" : "Select all", () => this.actions.selectAll(grid), ".link"),
    );
    grid.setAttribute("aria-label", gallery.name);
    grid.classList.toggle("small", gallery.cells[0]?.kind !== "white" && !named);
    arrange(
      grid,
      gallery.cells.map((cell) => this.#tile(cell, named)),
    );
    fill(
      footer,
      hidden > 0 &&
        button(`Show more of the other ${number(hidden)}`, () => this.actions.more(gallery), ".small", {
          "data-key": "more",
        }),
    );
    return section;
  }

  #tile(cell, named) {
    if (!this.#tiles.has(cell.id)) {
      const image = this.thumbnails.image(cell.id);
      this.#tiles.set(
        cell.id,
        h(".tile", { role: "option", tabindex: -1, "aria-selected": false }, image, h(".caption")),
      );
    }
    const tile = this.#tiles.get(cell.id);
    const drawn = JSON.stringify([cell, named]);
    if (tile.drawn === drawn) return tile;
    const name = this.types.name(cell);
    const state = cell.reviewed
      ? "✓ checked"
      : `${cell.doubtful ? "? " : ""}${cell.infected ? "suspect" : percent(cell.confidence)}`;
    fill(tile.lastChild, named && h("b", name), h("span", state), cell.flagged && h("span", { title: "Unusual" }, "◇"));
    const spoken = [
      name,
      cell.reviewed ? "checked" : percent(cell.confidence),
      cell.doubtful && "doubtful",
      cell.flagged && "unusual",
    ];
    tile.setAttribute("aria-label", spoken.filter(Boolean).join(", "));
    tile.classList.toggle("doubtful", cell.doubtful);
    tile.classList.toggle("reviewed", cell.reviewed);
    return Object.assign(tile, { cell, drawn });
  }
}

/** Give a parent these children, moving as few as possible: a moved element loses the focus. */
function arrange(parent, children) {
  const wanted = new Set(children);
  for (const child of [...parent.children]) if (!wanted.has(child)) child.remove();
  let next = parent.firstChild;
  children.forEach((child, position) => {
    if (child !== next && next?.nextSibling === child && next !== children[position + 1]) {
      next = child.nextSibling;
      child.previousSibling.remove(); // it goes further down, and is put back when its turn comes
    } else if (child === next) next = next.nextSibling;
    else parent.insertBefore(child, next);
  });
}
