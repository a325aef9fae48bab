// One CBC file as a worklist: a line for each tube, the sickest first.

import { acknowledgeButton, acknowledged, undeliveredLines } from "../lib/alerts.js";
import { ask, write } from "../lib/api.js";
import { button, fill, formDialog, h, switcher, table, toast } from "../lib/dom.js";
import { listing } from "../lib/listing.js";
import { inPageWords } from "../lib/reading-options.js";
import { VALUES, sampleName, valueText } from "../lib/samples.js";
import { badge, count, moment, number, shortMoment } from "../lib/words.js";

const COLUMNS = ["hb", "wbc", "plt"];
const VIEWS = { all: "All samples", films: "Films to make" };
const LARGEST_PAGE = 200;

/** `part` is a sample's row, where a link leads to that one alone. */
export async function cbcListPage({ id, part, signal, visit }) {
  visit.view ??= "all";
  visit.opened ??= new Set();
  const row = Number(part) || undefined;
  const path = `/cbc-lists/${id}`;
  const title = h("h1");
  const reload = () => list.load();
  const choose = (next) => {
    visit.view = next;
    return list.load(0);
  };
  const list = listing({
    signal,
    visit,
    placeholder: "Search by sample or patient",
    fetchPage: async (search) => {
      const only = search.query ? {} : { row, films_only: visit.view === "films" };
      return { ...(await ask(`${path}/search`, { ...search, ...only })), view: visit.view };
    },
    draw: ({ name, summary, samples, undelivered, view }, query) => {
      fill(title, name);
      const views = row
        ? h("a", { href: `#/cbc/${id}` }, "Show the whole list")
        : !query && switcher("Samples shown", VIEWS, view, choose);
      const lines = samples.map((sample) => sampleLines(path, sample, visit.opened, reload));
      return [
        undeliveredLines(undelivered, () => null, reload),
        h(".row.spread", h(".row", h("strong", count(summary.samples, "sample")), levelCounts(summary)), views),
        fileNotes(summary),
        samples.length
          ? h(".card.flush", table([...header(), ""], lines.flat(), ".worklist.tubes.folds"))
          : h(".card.empty", h("h2", query ? "No sample matches that search." : "There is no sample to show.")),
      ];
    },
  });
  if (row) visit.opened.add(row);
  await list.load();
  const actions = [
    button("Print the films to make", () => printFilms(path)),
    button("Delete list", () => deleteList(path), ".quiet"),
  ];
  return h(".page", h(".page-head", title, list.search, actions), list.element);
}

export function levelCounts({ levels }) {
  const words = { urgent: "urgent", review: "to review", insufficient: "not screened", none: "with nothing flagged" };
  return Object.entries(words).map(
    ([level, text]) => levels[level] > 0 && badge(level, `${number(levels[level])} ${text}`),
  );
}

function fileNotes({ notes, set_aside = [] }) {
  const aside = set_aside.map((each) => `${sampleName(each)}, ${each.reason}`);
  const first = aside.slice(0, 5).join("; ");
  return h(
    ".file-notes",
    aside.length > 0 && h("small", h("strong", "Set aside: "), first, aside.length <= 5 && "."),
    aside.length > 5 &&
      h("details.options", h("summary", `and ${number(aside.length - 5)} more`), h("small", aside.slice(5).join("; "))),
    notes.map((note) => h("small", inPageWords(note))),
  );
}

const header = () => [
  "Level",
  "Sample",
  "Ward, time",
  ...COLUMNS.map((key) => [VALUES[key][0], h("small", VALUES[key][1])]),
  "What to do",
];

/** What the screen and the paper both show of a tube. */
function tubeCells(sample, ...afterAdvice) {
  const { level, patient_id, ward, collected_at, advice, headline, result, flags, marks, problems } = sample;
  const value = (key) =>
    h(
      "td.value",
      h("span.folded", `${VALUES[key][0]} `),
      valueText(sample, key),
      marks[key] &&
        !sample.bounds[key] &&
        h("abbr", { title: `The analyzer marks this value: ${marks[key].replace("_", " ")}` }, "*"),
    );
  const unnamedFlags = flags.filter((flag) => !headline?.includes(flag));
  return [
    h("td", level === "insufficient" ? badge(level, "Not screened") : badge(level)),
    h("td.id", h("strong", sampleName(sample)), patient_id !== sample.id && h("small", patient_id)),
    h("td.id", h("span", ward), collected_at && h("small", { title: moment(collected_at) }, shortMoment(collected_at))),
    COLUMNS.map(value),
    h(
      "td.wide",
      h("p", advice ? h("strong", advice) : result, " ", afterAdvice),
      headline && h("small", headline),
      sample.replaced && h("small", "A later run or a correction has replaced this result."),
      unnamedFlags.length > 0 && h("small", `Analyzer’s flags: ${unnamedFlags.join(", ")}`),
      problems.map((text) => h("small.problem", inPageWords(text))),
    ),
  ];
}

function sampleLines(path, sample, opened, reload) {
  const { row, alert, acknowledged_by, findings, caveats } = sample;
  const why = h(
    "tr.why",
    { hidden: !opened.has(row) },
    h(
      "td",
      { colspan: header().length + 1 },
      findings.map((each) => h("p", each.text)),
      caveats.map((text) => h("small", inPageWords(text))),
    ),
  );
  const toggle = (event) => {
    opened[why.hidden ? "add" : "delete"](row);
    event.target.ariaExpanded = why.hidden;
    why.hidden = !why.hidden;
  };
  const more =
    findings.length + caveats.length > 0 &&
    button("Details", toggle, ".link", { "aria-expanded": !why.hidden, "data-key": `details ${row}` });
  const urgent = findings.filter((each) => each.level === "urgent").map((each) => each.text);
  const about = { id: alert, title: sampleName(sample), text: urgent.join(" ") };
  const answer =
    alert && (acknowledged_by ? acknowledged(alert, acknowledged_by, reload) : acknowledgeButton(about, reload));
  return [
    h("tr", tubeCells(sample, more), h("td.ends", h(".row", answer && h(".answer", answer), film(path, sample)))),
    why,
  ];
}

function film(path, sample) {
  const start = async () => {
    location.hash = `#/cases/${(await write("POST", `${path}/samples/${sample.row}/case`)).id}`;
  };
  if (!sample.case) return button("Add a film", start, ".small", { "data-key": `film ${sample.row}` });
  const { id, stage } = sample.case;
  return h("a.film", { href: `#/cases/${id}` }, stage === "signed" ? "Film signed" : "Film open");
}

/** The paper has every film of the list, however many pages the screen needs for them. */
async function printFilms(path) {
  const samples = [];
  let page;
  do {
    page = await ask(`${path}/search`, { films_only: true, offset: samples.length, limit: LARGEST_PAGE });
    samples.push(...page.samples);
  } while (page.samples.length && samples.length < page.total);
  if (!samples.length) return toast("No sample of this list needs a film.");
  const line = (sample) => h("tr", tubeCells(sample), h("td", sample.case ? "☑" : "☐"));
  const sheet = h(
    ".sheet",
    h("h1", `${count(samples.length, "film")} to make`),
    h("p", `${page.name}, received ${moment(page.created_at)}`),
    table([...header(), "Made"], samples.map(line), ".worklist.tubes"),
  );
  document.querySelector(".sheet")?.remove();
  document.body.append(sheet);
  for (const type of ["afterprint", "hashchange"]) addEventListener(type, () => sheet.remove(), { once: true });
  print();
}

function deleteList(path) {
  const warning = h("p", "Its samples and alerts go for good. Cases started from it stay.");
  formDialog("Delete this list?", "Delete", warning, async (_, signal) => {
    await write("DELETE", path, undefined, { signal });
    location.hash = "#/cbc";
  });
}
