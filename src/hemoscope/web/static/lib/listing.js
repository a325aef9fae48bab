// A searchable list, a page at a time, that keeps itself up to date.

import { attempt, button, fill, h, repeat } from "./dom.js";
import { number } from "./words.js";

const LIMIT = 50;

/** `fetchPage({query, offset, limit})` must give an object with `total`; `draw(page, query)` gives its content. */
export function listing({ signal, placeholder, fetchPage, draw }) {
  const element = h(".stack");
  const search = h("input.search", { type: "search", placeholder, "aria-label": placeholder, maxlength: 200 });
  let offset = 0;
  let latest = 0;
  let drawn = "";

  async function load(from = offset) {
    const request = ++latest;
    const page = await fetchPage({ query: search.value, offset: (offset = from), limit: LIMIT });
    if (request !== latest) return;
    if (offset && offset >= page.total) return load(0);
    const state = JSON.stringify([page, search.value, Math.floor(Date.now() / 60_000)]);
    if (state !== drawn) fill(element, draw(page, search.value), page.total > LIMIT && pager(page.total));
    drawn = state;
  }

  const pager = (total) =>
    h(
      ".row.pager",
      h("span.muted", `${number(offset + 1)}–${number(Math.min(total, offset + LIMIT))} of ${number(total)}`),
      button("Previous", () => load(offset - LIMIT), ".small", { disabled: !offset }),
      button("Next", () => load(offset + LIMIT), ".small", { disabled: offset + LIMIT >= total }),
    );

  let typing;
  search.addEventListener("input", () => {
    clearTimeout(typing);
    typing = setTimeout(() => attempt(() => load(0)), 120);
  });
  repeat(signal, () => 3000, load);
  return { element, search, load };
}
