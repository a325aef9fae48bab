import { AlertLines, undeliveredLines } from "../lib/alerts.js";
import { ask } from "../lib/api.js";
import { button, fill, h, switcher, table } from "../lib/dom.js";
import { listing } from "../lib/listing.js";
import { sampleName } from "../lib/samples.js";
import { age, badge, caseBadge, count, number, statBadge } from "../lib/words.js";
import { LIS_STATES, linkNotices } from "../links/notices.js";
import { startPractice } from "../live/practice.js";

const VIEWS = { open: "To review", referred: "Referred", signed: "Signed", all: "All" };
const ALERTS_AT_A_TIME = 20;

export async function worklistPage({ signal, visit }) {
  visit.view ??= "open";
  visit.alertPages ??= 1;
  const views = h("div");
  const urgent = h("section.alerts", { "aria-label": "Urgent results to acknowledge" });
  const alertLines = new AlertLines(sourceLink, () => list.load());
  const moreAlerts = () => {
    visit.alertPages++;
    return list.load();
  };
  const drawAlerts = ({ total, alerts, undelivered }) => [
    total > 0 && h("h2", `${count(total, "urgent result")} to acknowledge`),
    alertLines.draw(alerts),
    total > alerts.length &&
      h("p", button(`Show more of the other ${number(total - alerts.length)}`, moreAlerts, ".small")),
    undeliveredLines(undelivered, sourceLink, () => list.load()),
  ];
  const list = listing({
    signal,
    visit,
    placeholder: "Search by specimen, patient or clinician",
    fetchPage: async (search) => {
      const view = search.query ? "all" : visit.view; // a search is for one specimen, wherever it is
      const asked = [ask("/worklist", { ...search, view }), openAlerts(visit.alertPages), ask("/links")];
      const [page, open, standing] = await Promise.all(asked);
      return { ...page, open, standing, view };
    },
    draw: ({ total, cases, samples = [], open, standing, view }, query) => {
      fill(urgent, !query && [drawAlerts(open), linkNotices(standing, () => list.load())]);
      fill(views, !query && switcher("Cases shown", VIEWS, view, choose));
      const header = ["Level", "Specimen", "Patient", "Finding", "White cells", "Received", "Status"];
      return [
        total > 0 && h(".card.flush", table(header, cases.map(caseLine), ".worklist.folds")),
        samples.length > 0 && [
          h("h2", "Samples in CBC lists"),
          h(".card.flush", table(["Level", "Sample", "Patient", "List"], samples.map(sampleLine), ".worklist.folds")),
        ],
        !total && !samples.length && nothing(query, view),
      ];
    },
  });
  const choose = (next) => {
    visit.view = next;
    return list.load(0);
  };
  await list.load();
  const head = h(".page-head", h("h1", "Worklist"), list.search, h("a.button.primary", { href: "#/new" }, "New case"));
  return h(".page", head, urgent, views, list.element);
}

async function openAlerts(pageCount) {
  const one = (_, page) => ask(`/alerts?offset=${page * ALERTS_AT_A_TIME}&limit=${ALERTS_AT_A_TIME}`);
  const pages = await Promise.all(Array.from({ length: pageCount }, one));
  return { ...pages[0], alerts: pages.flatMap((page) => page.alerts) };
}

function sourceLink(alert) {
  const href = alert.case_id ? `#/cases/${alert.case_id}` : `#/cbc/${alert.list_id}/${alert.row}`;
  return [h("a", { href }, `${alert.case_id ? "Case" : "CBC"} ${alert.title || "without an ID"}`), " · "];
}

function linkedRow(href, ...cells) {
  return h("tr.link", { onclick: (event) => event.target.closest("a") || (location.hash = href) }, cells);
}

function caseLine(line) {
  const href = `#/cases/${line.id}`;
  const stages = { open: "Unsigned", amending: "Being amended", signed: line.version > 1 ? "Amended" : "Signed" };
  const stage = line.referred ? "Referred" : stages[line.stage];
  const status = line.analyzed < line.photos ? `Photo ${line.analyzed + 1} of ${line.photos}` : stage;
  return linkedRow(
    href,
    h("td", h(".row", caseBadge(line), statBadge(line.priority))),
    h(
      "td.id",
      h("a", { href, "data-key": line.id }, line.specimen_id || "No ID yet"),
      line.duplicate_of && h("small.problem", "Duplicate"),
    ),
    h(
      "td.id",
      h("span", line.patient_id),
      [line.patient_name, line.ward || line.clinician].map((each) => each && h("small", each)),
    ),
    h("td.wide", h("p.clipped", line.headline)),
    h("td", number(line.white_cells), h("span.folded", " white cells"), h("small", count(line.photos, "photo"))),
    h("td", age(line.created_at)),
    h(
      "td",
      status,
      line.alerted && h("small.problem", "Not acknowledged"),
      line.lis && h(line.lis.state === "rejected" ? "small.problem" : "small", LIS_STATES[line.lis.state]),
      line.late_photos > 0 && h("small.problem", count(line.late_photos, "late photo")),
    ),
  );
}

function sampleLine(sample) {
  const href = `#/cbc/${sample.list_id}/${sample.row}`;
  const name = h("a", { href }, sampleName(sample));
  return linkedRow(
    href,
    h("td", badge(sample.level)),
    h("td.id", name),
    h("td.id", h("span", sample.patient_id)),
    h("td.wide", sample.list_name),
  );
}

function nothing(query, view) {
  if (query) return h(".card.empty", h("h2", "No case or sample matches that search."));
  if (view === "referred") return h(".card.empty", h("h2", "No case awaits a pathologist."));
  if (view === "signed") return h(".card.empty", h("h2", "No case has been signed yet."));
  const hint = h("p.muted", "A case is the photos of one blood film, with its CBC if you have one.");
  return h(
    ".card.empty",
    h("h2", "No case is waiting for review."),
    hint,
    h("a.button", { href: "#/new" }, "Start a case"),
    button("Try counting live, on a drawn film", startPractice, ".link"),
  );
}
