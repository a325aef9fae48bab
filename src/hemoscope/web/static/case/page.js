// The review page: the summary at the side, and tabs of cells, photos, tables, history and the report.

import { PatientHistory } from "../history/in-case.js";
import { AlertLines } from "../lib/alerts.js";
import { ask } from "../lib/api.js";
import { attempt, fill, h, switcher, table } from "../lib/dom.js";
import { acceptDrops } from "../lib/files.js";
import { isTyping } from "../lib/gestures.js";
import { inPageWords } from "../lib/reading-options.js";
import { number } from "../lib/words.js";
import { caseLinkNotices } from "../links/notices.js";
import { reportPane } from "../report/pane.js";
import { CellBoard } from "./board.js";
import { header, showKeys } from "./header.js";
import { historyPane } from "./history.js";
import { notices } from "./notices.js";
import { addFiles, photosPane } from "./photos.js";
import { Review } from "./review.js";
import { summary } from "./summary.js";
import { Thumbnails } from "./thumbnails.js";
import { loadViewer } from "./viewer.js";

const CELL_TABS = {
  white: "White cells",
  red: "Red cells",
  platelet: "Platelets",
  unusual: "Unusual",
  rejected: "Rejected",
};

export async function casePage({ id, signal, types, user }) {
  const paths = [`/cases/${id}/review`, "/entry-choices", "/laboratory"];
  const [first, choices, laboratory] = await Promise.all(paths.map((path) => ask(path)));
  const review = new Review(id, first, user, signal);
  const thumbnails = new Thumbnails(review.path, signal);
  Object.assign(review, { choices, laboratory, thumbnails, look: open }); // for its dialogs
  const board = new CellBoard(review, types, thumbnails);
  const patient = new PatientHistory(review, thumbnails, signal);
  const alertLines = new AlertLines(
    () => null,
    () => review.reload(),
  );
  const [top, banners, side, tabs, pane] = [h(".case-head"), h(".notices"), h("aside.summary"), h("div"), h(".pane")];
  const other = h(".other-pane");
  let tab = review.view.photos ? "white" : "photos";
  let awaitingFirstPhoto = !review.view.photos;

  function open(next, gallery) {
    tab = next;
    awaitingFirstPhoto = false;
    fill(other);
    draw();
    pane.scrollIntoView({ block: "start" }); // on a phone the whole page scrolls
    if (pane.contains(board.element)) board.reveal(gallery);
  }

  function draw() {
    const { view } = review;
    if (awaitingFirstPhoto && view.differential.total) [tab, awaitingFirstPhoto] = ["white", false];
    if (!(tab in tabChoices(view, tab))) tab = "white";
    fill(top, header(review));
    fill(
      banners,
      notices(review, alertLines, () => open("photos")),
      caseLinkNotices(review),
      patient.notice(),
    );
    patient.follow();
    fill(side, summary(review, types, open, patient));
    fill(tabs, switcher("Part of the case", tabChoices(view, tab), tab, open, ".tabs"));
    const showsCells = tab in CELL_TABS || tab.startsWith("finding.");
    const wanted = showsCells ? board.element : other;
    if (pane.firstChild !== wanted) pane.replaceChildren(wanted);
    if (showsCells) board.show(tab);
    else if (tab === "photos") fill(other, photosPane(review, types));
    else if (tab === "patient") patient.drawIn(other);
    else if (tab === "report") fill(other, reportPane(review, types));
    else if (tab === "tables") fill(other, tablesPane(view));
    else
      attempt(() =>
        historyPane(review, types, thumbnails).then((content) => tab === "history" && fill(other, content)),
      );
  }

  function onKey(event) {
    if (document.querySelector("dialog[open]") || event.altKey || isTyping(event) || !pane.isConnected) return;
    const plain = !event.ctrlKey && !event.metaKey;
    const numbered = plain && Object.keys(tabChoices(review.view, tab))[Number(event.key) - 1];
    if (event.key.toLowerCase() === "z") attempt(() => review.step(event.shiftKey ? "redo" : "undo"));
    else if (event.key === "?") showKeys();
    else if (numbered) open(numbered);
    else if (!pane.contains(board.element) || !board.onKey(event)) return;
    event.preventDefault();
  }

  review.addEventListener("change", draw);
  review.uploads.addEventListener("progress", () => fill(top, header(review)), { signal });
  addEventListener("keydown", onKey, { signal });
  draw();
  setTimeout(() => loadViewer().catch(() => {}), 1000);
  const page = h(".case", top, banners, h(".case-body", side, h(".work", tabs, pane)));
  return acceptDrops(page, (files) => addFiles(review, files));
}

function tabChoices(view, current) {
  const counted = (text, count) => [text, h("span.count", number(count))];
  const choices = {};
  for (const [tab, text] of Object.entries(CELL_TABS)) {
    const count = view.galleries.filter((each) => each.tab === tab).reduce((sum, each) => sum + each.count, 0);
    if (count || tab !== "rejected") choices[tab] = counted(text, count);
  }
  Object.assign(choices, {
    photos: counted("Photos", view.photos),
    tables: "Counts",
    history: "History",
    report: "Report",
    patient: "Patient",
  });
  const finding = [...view.findings, ...view.notes].find((each) => current === `finding.${each.code}`);
  return finding?.cells ? { ...choices, [current]: counted("Finding", finding.cells) } : choices;
}

function tablesPane({ tables, models }) {
  const card = ({ title, header, rows, note }) =>
    h("section.card.stack", h("h2", title), table(header, rows), note && h("small", inPageWords(note)));
  const used = Object.entries(models);
  return h(
    ".tables",
    tables.map(card),
    used.length > 0 && card({ title: "Models", header: ["For", "Name and hash"], rows: used }),
  );
}
