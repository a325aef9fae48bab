// The side of the review page: the findings, the differential and the CBC.

import { button, h } from "../lib/dom.js";
import { badge, count, number } from "../lib/words.js";
import { editCbc } from "./dialogs.js";

const CBC_VALUES = { hb: ["Hb", "g/L"], wbc: ["WBC", "10⁹/L"], plt: ["PLT", "10⁹/L"], mcv: ["MCV", "fL"] };

export function summary(review, labels, open) {
  return [findings(review, open), differential(review, labels, open), bloodCount(review), notes(review, open)];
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
    const send = () => review.correct({ action: "finding", code: finding.code, decision: chosen ? "open" : decision });
    const attributes = { "aria-pressed": chosen, "data-key": `${verb} ${finding.code}`, disabled: review.locked };
    return (chosen || !review.locked) && button(chosen ? done : verb, send, ".small", attributes);
  };
  const item = (finding) => {
    const [headline, ...rest] = finding.text.split(/(?<=\.) (?=[A-Z])/);
    const decisions = [
      decide(finding, "accepted", "Accept", "✓ Accepted"),
      decide(finding, "dismissed", "Dismiss", "✕ Dismissed"),
    ];
    return h(
      `li.finding.${finding.decision}`,
      h("p", badge(finding.level), " ", h("span", headline)),
      finding.decision === "open" && h("small", rest.join(" ")),
      finding.level !== "insufficient" && h(".row", decisions, cellsLink(finding, open)),
    );
  };
  const quiet = review.busy ? "None so far." : "Nothing flagged.";
  return h(
    "section.findings",
    h("h2", "Findings"),
    view.findings.length ? h("ul", view.findings.map(item)) : h("p.muted", quiet),
  );
}

function differential(review, labels, open) {
  const { view } = review;
  const { total, classes } = view.differential;
  const line = ([label, share]) =>
    h(
      "tr",
      h(
        "th",
        { scope: "row" },
        button(labels.white[label] ?? label, () => open("white", `white.${label}`), ".link"),
      ),
      h("td", number(share.count)),
      h("td", h("strong", `${share.percent.toFixed(1)}%`)),
      h("td.muted", { title: "95% interval" }, share.interval.map(Math.round).join("–")),
    );
  return h(
    "section.differential",
    h("h2", "Differential"),
    !total && h("p.muted", "No white cells yet."),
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
  const value = ([name, [label, unit]]) =>
    name in cbc.values &&
    h("div", h("small", label), h("strong", number(+cbc.values[name].toPrecision(3))), h("small", unit));
  return h(
    "section",
    h(".row.spread", h("h2", "Blood count"), edit),
    cbc
      ? [h(".cbc-values", Object.entries(CBC_VALUES).map(value)), cbc.problems.map((text) => h("small.problem", text))]
      : h("p.muted", "None given."),
  );
}
