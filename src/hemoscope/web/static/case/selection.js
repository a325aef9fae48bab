// Which tiles are selected, and which one the keyboard is on.

export class Selection {
  chosen = new Set();
  current = null;
  #anchor = null;

  /** `allTiles()` gives the tiles in reading order; `changed()` is called after each change. */
  constructor(allTiles, changed) {
    this.allTiles = allTiles;
    this.changed = changed;
  }

  get cells() {
    return [...this.chosen].map((tile) => tile.cell);
  }

  set(tiles, current = this.current, focus = true) {
    const chosen = new Set(tiles);
    for (const tile of this.chosen) if (!chosen.has(tile)) tile.setAttribute("aria-selected", false);
    for (const tile of chosen) tile.setAttribute("aria-selected", true);
    if (this.current) this.current.tabIndex = -1;
    if (current) current.tabIndex = 0;
    Object.assign(this, { chosen, current });
    if (focus) current?.focus();
    this.changed();
  }

  only(tile) {
    this.set(tile ? [tile] : [], (this.#anchor = tile ?? this.current));
  }

  toggle(tile) {
    const others = [...this.chosen].filter((each) => each !== tile);
    this.set(this.chosen.has(tile) ? others : [...others, tile], (this.#anchor = tile));
  }

  extendTo(tile) {
    const tiles = this.allTiles();
    const ends = [tiles.indexOf(this.#anchor?.isConnected ? this.#anchor : tile), tiles.indexOf(tile)];
    this.set(tiles.slice(Math.min(...ends), Math.max(...ends) + 1), tile);
  }

  /** Go on to the next cell that needs a verdict, as a counter's keys do. Judged ones move, and would be met again. */
  advance() {
    const tiles = this.allTiles();
    const later = tiles.slice(tiles.findLastIndex((tile) => this.chosen.has(tile)) + 1);
    this.only(later.find((tile) => !tile.matches(".reviewed, .pending")));
  }

  /** Forget the tiles that are no longer on show. */
  prune(refocus) {
    const tiles = this.allTiles();
    const shown = new Set(tiles);
    const kept = shown.has(this.current);
    this.set(
      [...this.chosen].filter((tile) => shown.has(tile)),
      kept ? this.current : tiles[0],
      false,
    );
    if (refocus && kept) this.current.focus({ preventScroll: true });
  }

  /** The tile that an arrow, Home or End leads to. */
  neighbor(key) {
    const tiles = this.allTiles();
    const at = tiles.indexOf(this.current);
    const straight = { ArrowLeft: at - 1, ArrowRight: at + 1, Home: 0, End: tiles.length - 1 }[key];
    if (straight !== undefined) return tiles[straight] ?? this.current;
    const here = this.current.getBoundingClientRect();
    const beyond = (key === "ArrowDown" ? tiles.slice(at) : tiles.slice(0, at).reverse()).map((tile) => [
      tile,
      tile.getBoundingClientRect(),
    ]);
    const top = beyond.find(([, box]) => Math.abs(box.top - here.top) > 4)?.[1].top;
    const row = beyond.filter(([, box]) => box.top === top);
    return (
      row.sort(([, a], [, b]) => Math.abs(a.left - here.left) - Math.abs(b.left - here.left))[0]?.[0] ?? this.current
    );
  }
}
