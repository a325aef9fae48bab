import { acknowledgeButton, deliveryNotes } from "../lib/alerts.js";
import { api } from "../lib/api.js";
import { fill, h, switcher, table } from "../lib/dom.js";
import { listing } from "../lib/listing.js";
import { age, badge, caseBadge, count, number } from "../lib/words.js";

const VIEWS = { open: "To review", signed: "Signed", all: "All" };
const ALERTS_SHOWN = 6;

export async function worklistPage({ signal }) {
  let view = "open";
  const views = h("div");
  const urgent = h("section.alerts", { "aria-label": "Urgent results to acknowledge" });
  const list = listing({
    signal,
    placeholder: "Search by specimen, patient or clinician",
    fetchPage: async (search) => {
      const [page, open] = await Promise.all([api("POST", "/worklist", { ...search, view }), api("GET", "/alerts")]);
      return { ...page, open, view };
    },
    draw: (page, query) => {
      const more = page.open.total - ALERTS_SHOWN;
      const lines = page.open.alerts.slice(0, ALERTS_SHOWN).map((alert) => alertLine(alert, list.load));
      fill(urgent, lines, more > 0 && h("p.muted", `${number(more)} more will appear as these are acknowledged.`));
      const header = ["Level", "Specimen", "Patient", "Finding", "White cells", "Received", "Status"];
      return page.total ? h(".card.flush", table(header, page.cases.map(caseLine), ".worklist")) : nothing(query, view);
    },
  });
  const choose = (next) => {
    fill(views, switcher("Cases shown", VIEWS, (view = next), choose));
    return list.load(0);
  };
  // A search is for one specimen, wherever it is.
  list.search.addEventListener("input", () => list.search.value && view === "open" && choose("all"));
  await choose(view);
  const head = h(".page-head", h("h1", "Worklist"), h("a.button.primary", { href: "#/new" }, "New case"));
  return h(".page", head, urgent, h(".row.spread", views, list.search), list.element);
}

function alertLine(alert, reload) {
  const href = alert.case_id ? `#/cases/${alert.case_id}` : `#/cbc/${alert.list_id}`;
  const title = h("a", { href }, `${alert.case_id ? "Case" : "CBC"} ${alert.title || "without an ID"}`);
  const text = h(".grow", h("p.clipped.two", title, " · ", alert.text), deliveryNotes(alert));
  return h(
    ".alert",
    badge("urgent"),
    text,
    age(alert.created_at),
    acknowledgeButton(alert.id, () => reload()),
  );
}

function caseLine(line) {
  const href = `#/cases/${line.id}`;
  const stages = { open: "Unsigned", amending: "Being amended", signed: line.version > 1 ? "Amended" : "Signed" };
  const status = line.analyzed < line.photos ? `Photo ${line.analyzed + 1} of ${line.photos}` : stages[line.stage];
  return h(
    "tr.link",
    { onclick: (event) => event.target.closest("a") || (location.hash = href) },
    h("td", caseBadge(line)),
    h("td", h("a", { href, "data-key": line.id }, line.specimen_id || "No ID yet")),
    h("td", line.patient_id, line.clinician && h("small", line.clinician)),
    h("td.wide", h("p.clipped.two", line.headline)),
    h("td", number(line.white_cells), h("small", count(line.photos, "photo"))),
    h("td", age(line.created_at)),
    h("td", status),
  );
}

function nothing(query, view) {
  if (query) return h(".card.empty", h("h2", "No case matches that search."));
  if (view === "signed") return h(".card.empty", h("h2", "No case has been signed yet."));
  const hint = h("p.muted", "A case is the photos of one blood film, with its CBC if you have one.");
  return h(
    ".card.empty",
    h("h2", "Nothing is waiting for review."),
    hint,
    h("a.button", { href: "#/new" }, "Start a case"),
  );
}
