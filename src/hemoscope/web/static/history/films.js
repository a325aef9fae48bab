// Another film of the patient beside this one, cell type by cell type.

import { Thumbnails } from "../case/thumbnails.js";
import { ask } from "../lib/api.js";
import { attempt, fill, h } from "../lib/dom.js";
import { moment, number } from "../lib/words.js";

const CELLS_SHOWN = 6;
const COMPARED = ["white", "red"];

export function filmsSideBySide(review, thumbnails, { specimens }, signal) {
  const films = specimens.filter((each) => each.case?.photos && !each.current && !each.clash).reverse();
  if (!films.length) return null;
  const own = specimens.find((each) => each.current);
  const name = (film) => `${film.specimen_id || "No ID"}, ${moment(film.at)}`;
  const grid = h(".film-pairs");
  const choice = h(
    "select",
    { "aria-label": "The film to compare with", onchange: () => attempt(draw) },
    films.map((film) => h("option", name(film))),
  );
  const earlier = films.findIndex((film) => Date.parse(film.at) <= Date.parse(own.at));
  choice.selectedIndex = Math.max(0, earlier);

  async function draw() {
    const film = films[choice.selectedIndex];
    const path = `/cases/${film.case.id}`;
    const sides = [
      { view: await ask(`${path}/review`), pictures: new Thumbnails(path, signal) },
      { view: review.view, pictures: thumbnails },
    ];
    if (film !== films[choice.selectedIndex]) return;
    const all = sides.flatMap(({ view }) => view.galleries).filter((each) => COMPARED.includes(each.tab));
    const byTab = (a, b) => COMPARED.indexOf(a.tab) - COMPARED.indexOf(b.tab);
    const names = new Map(all.sort(byTab).map((each) => [each.key, each.name]));
    names.delete("red.ungraded");
    const title = h("a", { href: `#${path}` }, name(film), film.case.stage !== "signed" && " (unsigned)");
    fill(
      grid,
      title,
      h("strong", "This film"),
      [...names].map(([key, text]) => sides.map((side) => cells(key, text, side))),
    );
  }

  attempt(draw);
  return [h(".row.spread", h("h2", "Films side by side"), films.length > 1 && choice), grid];
}

function cells(key, text, { view, pictures }) {
  const { count = 0, cells = [] } = view.galleries.find((each) => each.key === key) ?? {};
  // Galleries lead with their doubtful cells, and the sure ones show a type best.
  const shown = cells.toSorted((a, b) => b.reviewed - a.reviewed || b.confidence - a.confidence).slice(0, CELLS_SHOWN);
  const images = shown.map(({ id }) => pictures.image(id));
  return h("div", h("small", text, h("span.count", number(count))), h(".row", images));
}
