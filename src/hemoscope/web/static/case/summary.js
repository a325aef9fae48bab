// The side of the review page: the findings, the differential and the CBC.

import { button, h } from "../lib/dom.js";
import { inPageWords } from "../lib/reading-options.js";
import { mainValues } from "../lib/samples.js";
import { badge, count, number } from "../lib/words.js";
import { countByHand } from "../report/counter.js";
import { editCbc } from "./dialogs.js";

export function summary(review, types, open, patient) {
  return [
    findings(review, open),
    differential(review, types, open),
    bloodCount(review),
    patient.aside(() => open("patient")),
    notes(review, open),
  ];
}

function cellsLink({ code, cells }, open) {
  return (
    cells > 0 &&
    button(`Show ${count(cells, "cell")}`, () => open(`finding.${code}`), ".link", { "data-key": `show ${code}` })
  );
}

function notes({ view }, open) {
  const lines = view.notes.map((note) => h("small", note.text, " ", cellsLink(note, open)));
  return lines.length > 0 && h("section", h("h2", "Notes"), lines);
}

function findings(review, open) {
  const { view } = review;
  const decide = (finding, decision, verb, done) => {
    const chosen = finding.decision === decision;
    const send = () =>
      review.correct({ action: "finding", code: finding.code, decision: chosen ? "open" : decision }, view.revision);
    const attributes = { "aria-pressed": chosen, "data-key": `${verb} ${finding.code}`, disabled: review.locked };
    return (chosen || !review.locked) && button(chosen ? done : verb, send, ".small", attributes);
  };
  const item = (finding) => {
    const { headline, advice, detail } = finding;
    const decisions = [
      decide(finding, "accepted", "Accept", "✓ Accepted"),
      decide(finding, "dismissed", "Dismiss", "✕ Dismissed"),
    ];
    return h(
      `li.finding.${finding.decision}`,
      h("p", badge(finding.level), " ", h("span", headline)),
      finding.decision === "open" && [advice && h("p.advice", advice), h("small", inPageWords(detail))],
      finding.level !== "insufficient" && h(".row", !finding.entered && decisions, cellsLink(finding, open)),
    );
  };
  const quiet = review.busy ? "None so far." : "Nothing flagged.";
  return h(
    "section.findings",
    h("h2", "Findings"),
    view.findings.length ? h("ul", view.findings.map(item)) : h("p.muted", quiet),
  );
}

function differential(review, types, open) {
  const { view } = review;
  const { total, classes } = view.differential;
  const byHand = !review.locked && button("By hand", () => countByHand(review, types), ".link");
  const line = ([label, share]) =>
    h(
      "tr",
      h(
        "th",
        { scope: "row" },
        button(types.name({ kind: "white", label }), () => open("white", `white.${label}`), ".link"),
      ),
      h("td", number(share.count)),
      h("td", h("strong", `${share.percent.toFixed(1)}%`)),
      h("td.muted", { title: "95% interval" }, share.interval.map(Math.round).join("–")),
    );
  return h(
    "section.differential",
    h(".row.spread", h("h2", "Differential"), byHand),
    !total && h("p.muted", "No white cells yet."),
    view.entries.manual_count &&
      h("small", view.entries.manual_count.alone ? "Counted by hand." : "With the cells counted by hand."),
    h(
      "table",
      h(
        "tbody",
        Object.entries(classes)
          .filter(([, share]) => share.count)
          .map(line),
      ),
    ),
  );
}

function bloodCount(review) {
  const { cbc } = review.view;
  const edit = !review.locked && button(cbc ? "Replace" : "Add a CBC", () => editCbc(review), ".link");
  const value = ({ name, text, unit }) => h("div", h("small", name), h("strong", text), h("small", unit));
  return h(
    "section",
    h(".row.spread", h("h2", "Blood count"), edit),
    cbc
      ? [
          h(".cbc-values", mainValues(cbc).map(value)),
          cbc.flags.length > 0 && h("small", `Analyzer’s flags: ${cbc.flags.join(", ")}`),
          cbc.problems.map((text) => h("small.problem", inPageWords(text))),
        ]
      : h("p.muted", "None given."),
  );
}
