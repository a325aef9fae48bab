// A searchable list, a page at a time, that keeps itself up to date.

import { attempt, button, fill, h, repeat } from "./dom.js";
import { number } from "./words.js";

const LIMIT = 50;

/**
 * `fetchPage({query, offset, limit})` must give an object with `total`; `draw(page, query)` gives its content.
 * The search and the place in the list are kept in `visit`, for when the user comes back. While `holding()`, it does not
 * refresh by itself.
 */
export function listing({ signal, visit, placeholder, fetchPage, draw, pauseMs = 3000, holding = () => false }) {
  const element = h(".stack");
  const attributes = { type: "search", placeholder, "aria-label": placeholder, maxlength: 200, value: visit.query };
  const search = h("input.search", attributes);
  let latest = 0;
  let drawn = "";

  async function load(offset = visit.offset ?? 0) {
    const request = ++latest;
    const query = search.value;
    Object.assign(visit, { offset, query });
    const page = await fetchPage({ query, offset, limit: LIMIT });
    if (request !== latest) return;
    if (offset && offset >= page.total) return load(0);
    const state = JSON.stringify([page, query, Math.floor(Date.now() / 60_000)]);
    if (state !== drawn) fill(element, draw(page, query), page.total > LIMIT && pager(offset, page.total));
    drawn = state;
  }

  const turnTo = async (offset) => {
    await load(offset);
    element.scrollIntoView({ block: "start" });
  };
  const pager = (offset, total) =>
    h(
      ".row.pager",
      h("span.muted", `${number(offset + 1)}–${number(Math.min(total, offset + LIMIT))} of ${number(total)}`),
      button("Previous", () => turnTo(offset - LIMIT), ".small", { disabled: !offset }),
      button("Next", () => turnTo(offset + LIMIT), ".small", { disabled: offset + LIMIT >= total }),
    );

  let typing;
  search.addEventListener("input", () => {
    Object.assign(visit, { query: search.value, offset: 0 });
    clearTimeout(typing);
    typing = setTimeout(() => attempt(load), 120);
  });
  search.addEventListener("keydown", ({ key }) => key === "Enter" && search.select()); // the next scan replaces it
  repeat(
    signal,
    () => pauseMs,
    async () => holding() || load(),
  );
  return { element, search, load };
}
