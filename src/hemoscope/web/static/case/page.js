// The review page: the summary at the side, and tabs of cells, photos, tables and history.

import { api } from "../lib/api.js";
import { attempt, fill, h, switcher, table } from "../lib/dom.js";
import { acceptDrops } from "../lib/files.js";
import { moment, number } from "../lib/words.js";
import { CellBoard } from "./board.js";
import { banners, header, showKeys } from "./header.js";
import { photosPane } from "./photos.js";
import { Review } from "./review.js";
import { summary } from "./summary.js";

const CELL_TABS = {
  white: "White cells",
  red: "Red cells",
  platelet: "Platelets",
  unusual: "Unusual",
  rejected: "Rejected",
};

export async function casePage({ id, signal, labels, user }) {
  const review = new Review(id, await api("GET", `/cases/${id}/review`), signal);
  const board = new CellBoard(review, labels, signal);
  const [top, notices, side, tabs, pane] = [h(".case-head"), h(".notices"), h("aside.summary"), h("div"), h(".pane")];
  const other = h(".other-pane");
  let tab = review.view.photos ? "white" : "photos";
  let awaitingFirstPhoto = !review.view.photos;

  function open(next, gallery) {
    tab = next;
    awaitingFirstPhoto = false;
    draw();
    if (pane.contains(board.element)) board.reveal(gallery);
  }

  function draw() {
    const { view } = review;
    if (awaitingFirstPhoto && view.differential.total) return open("white");
    const choices = tabChoices(view, tab);
    if (!(tab in choices)) return open("white");
    fill(top, header(review, user));
    fill(
      notices,
      banners(review, () => open("photos")),
    );
    fill(side, summary(review, labels, open));
    fill(tabs, switcher("Part of the case", choices, tab, open, ".tabs"));
    const showsCells = tab in CELL_TABS || tab.startsWith("finding.");
    const wanted = showsCells ? board.element : other;
    if (pane.firstChild !== wanted) pane.replaceChildren(wanted);
    if (showsCells) board.show(tab);
    else if (tab === "photos") fill(other, photosPane(review, labels));
    else if (tab === "tables") fill(other, tablesPane(view));
    else attempt(() => historyPane(review).then((content) => tab === "history" && fill(other, content)));
  }

  function onKey(event) {
    if (
      document.querySelector("dialog[open]") ||
      event.altKey ||
      event.target.matches("input:not([type=range]), select, textarea")
    )
      return;
    const plain = !event.ctrlKey && !event.metaKey;
    const numbered = plain && Object.keys(tabChoices(review.view, tab))[Number(event.key) - 1];
    if (event.key.toLowerCase() === "z") attempt(() => review.undo());
    else if (event.key === "?") showKeys();
    else if (numbered) open(numbered);
    else if (!pane.contains(board.element) || !board.onKey(event)) return;
    event.preventDefault();
  }

  review.addEventListener("change", draw);
  review.addEventListener("upload", () => fill(top, header(review, user)));
  addEventListener("keydown", onKey, { signal });
  draw();
  const page = h(".case", top, notices, h(".case-body", side, h(".work", tabs, pane)));
  return acceptDrops(page, (files) => review.addPhotos(files));
}

function tabChoices(view, current) {
  const counted = (text, count) => [text, h("span.count", number(count))];
  const choices = {};
  for (const [tab, text] of Object.entries(CELL_TABS)) {
    const count = view.galleries.filter((each) => each.tab === tab).reduce((sum, each) => sum + each.count, 0);
    if (count || tab !== "rejected") choices[tab] = counted(text, count);
  }
  Object.assign(choices, { photos: counted("Photos", view.photos), tables: "Counts", history: "History" });
  const finding = [...view.findings, ...view.notes].find((each) => current === `finding.${each.code}`);
  return finding?.cells ? { ...choices, [current]: counted("Finding", finding.cells) } : choices;
}

function tablesPane({ tables, models }) {
  const card = ({ title, header, rows, note }) =>
    h("section.card.stack", h("h2", title), table(header, rows), note && h("small", note));
  const used = Object.entries(models);
  return h(
    ".tables",
    tables.map(card),
    used.length > 0 && card({ title: "Models", header: ["For", "Name and hash"], rows: used }),
  );
}

async function historyPane(review) {
  const lines = (await api("GET", `${review.path}/trail`)).map(({ at, user_name, text }) => [
    moment(at),
    user_name,
    text,
  ]);
  return h(".card.flush", table(["When", "Who", "What"], lines, ".history"));
}
