// The models against the lab's reviewers: a confusion table that opens onto its cells, and each finding's record.

import { Thumbnails } from "../../case/thumbnails.js";
import { ask } from "../../lib/api.js";
import { attempt, button, dialog, field, fill, h, table } from "../../lib/dom.js";
import { count, number } from "../../lib/words.js";
import { card } from "./parts.js";

const NO_CELL = "no_cell";
const AT_ONCE = 60;

export async function agreementView({ visit, signal }) {
  const names = new Map((await ask("/cell-types")).map((each) => [`${each.kind} ${each.label}`, each.name]));
  const chosen = (visit.agreement ??= {});
  const choose = ({ target }) => {
    chosen[target.name] = target.value;
    attempt(load);
  };
  const day = (name) => h("input", { type: "date", name, value: chosen[name], min: "1900-01-01", max: "2199-01-01" });
  const [reviewer, models] = ["reviewer", "models"].map((name) => h("select", { name }));
  const results = h(".stack");
  let asked = 0;

  async function load() {
    const [turn, wanted] = [++asked, queryOf(chosen)];
    const found = await ask("/agreement", wanted);
    if (turn !== asked || signal.aborted) return;
    fillOptions(reviewer, "Everyone", found.reviewers, chosen.reviewer, (name) => name);
    fillOptions(models, "All versions", found.models, chosen.models, (stamps) => versionName(stamps, found.models));
    const open = (square) =>
      cellsDialog({ ...wanted, model: square.model, signed: square.signed }, square.count, names);
    const isWhite = (each) => [each.model, each.signed].some((answer) => answer.startsWith("white "));
    fill(
      results,
      found.waiting > 0 && h(".notice", `Still reading ${count(found.waiting, "signed case")}…`),
      found.cases === 0 && found.cells.length === 0
        ? h(
            ".card.empty",
            h("h2", "No signed cases here"),
            h("p", "Each signed case shows where the models were wrong."),
          )
        : [
            confusion("White cells", found.cells.filter(isWhite), names, open),
            confusion(
              "Red cells and platelets",
              found.cells.filter((each) => !isWhite(each)),
              names,
              open,
            ),
            findings(found),
          ],
    );
    if (found.waiting) setTimeout(() => turn === asked && attempt(load));
  }

  await load();
  const fields = [field("Signed from", day("since")), field("To", day("until"))];
  return [
    h(".card.fields", { onchange: choose }, fields, field("Reviewer", reviewer), field("Models", models)),
    results,
  ];
}

/** A period runs from midnight to midnight on this computer's clock. */
function queryOf({ since, until, reviewer, models }) {
  const midnight = (text, daysLater) => {
    const [year, month, date] = (text ?? "").split("-").map(Number);
    return year >= 1900 && year < 2199 ? new Date(year, month - 1, date + daysLater).toISOString() : null;
  };
  return { since: midnight(since, 0), until: midnight(until, 1), reviewer: reviewer || null, models: models || null };
}

function fillOptions(select, any, values, current, nameOf) {
  const option = (value) => h("option", { value, selected: value === current }, nameOf(value));
  fill(select, h("option", { value: "" }, any), [...new Set([...values, current].filter(Boolean))].map(option));
}

/** By what sets it apart from the other versions. */
function versionName(stamps, all) {
  const own = stamps.split("; ").filter((stamp) => !all.every((other) => other.split("; ").includes(stamp)));
  return own.join(", ") || (all.length > 1 ? "Without a site profile" : "The only version so far");
}

const nameOf = (answer, names, otherwise) => (answer === NO_CELL ? otherwise : (names.get(answer) ?? answer));

function confusion(title, squares, names, open) {
  if (!squares.length) return card(title, h("p.muted", "Nobody confirmed or corrected one of these cells."));
  const used = new Set(squares.flatMap((each) => [each.model, each.signed]));
  const answers = [...new Set([...names.keys(), ...used])].filter((each) => used.has(each));
  answers.sort((a, b) => (a === NO_CELL) - (b === NO_CELL));
  const sum = (some) => some.reduce((total, each) => total + each.count, 0);
  const line = (signed) => {
    const own = squares.filter((each) => each.signed === signed);
    const cell = (model) => {
      const square = own.find((each) => each.model === model);
      const label = square && `${square.count}: ${squareName(square, names)}`;
      const link = square && button(number(square.count), () => open(square), ".link", { "aria-label": label });
      return h(`td${model === signed ? ".agreed" : square ? ".differed" : ""}`, link);
    };
    const right = sum(own.filter((each) => each.model === signed));
    const share = own.length && signed !== NO_CELL ? `${number(right)} of ${number(sum(own))}` : "";
    return h(
      "tr",
      h("th", { scope: "row" }, nameOf(signed, names, "Not a cell")),
      answers.map(cell),
      h("td.unbroken", share),
    );
  };
  const agreed = sum(squares.filter((each) => each.model === each.signed));
  const header = [
    "Signed as ↓ Models said →",
    ...answers.map((each) => h("span", nameOf(each, names, "Not found"))),
    "Agreed",
  ];
  return card(
    [title, h("small", `The models were right on ${number(agreed)} of ${count(sum(squares), "judged cell")}`)],
    table(header, answers.map(line), ".confusion"),
    h(
      "small",
      "Only cells that a person confirmed, relabelled, rejected or added. People look hardest at doubtful cells, so this is no measure of accuracy over all cells. Choose a number to see its cells.",
    ),
  );
}

const squareName = ({ model, signed }, names) =>
  `${nameOf(model, names, "Not found")} by the models, signed as ${nameOf(signed, names, "not a cell").toLowerCase()}`;

function findings({ cases, findings }) {
  const share = (each) =>
    each
      ? [
          `${Math.round(each.percent)}% `,
          h("span.unbroken", `(${each.interval.map(Math.round).join("–")})`),
          h("small", `${each.count} of ${each.total}`),
        ]
      : "–";
  const rows = findings.map((each) => [each.name, share(each.sensitivity), share(each.specificity)]);
  return card(
    ["Findings", h("small", count(cases, "signed case"))],
    rows.length
      ? table(["Finding", "Sensitivity", "Specificity"], rows, ".compact")
      : h("p.muted", "None was raised or signed."),
    h(
      "small",
      "What the models raised before any correction, against what was signed, with exact 95% intervals. A finding that was signed with none of its cells judged, and without being accepted, is left out. What both the models and the reviewer missed cannot show here.",
    ),
  );
}

async function cellsDialog(square, total, names) {
  const closing = new AbortController();
  const loaders = new Map();
  const [tiles, foot] = [h(".judged-cells"), h(".row")];
  const tile = ({ case_id, cell, reviewer }) => {
    if (!loaders.has(case_id)) loaders.set(case_id, new Thumbnails(`/cases/${case_id}`, closing.signal));
    return h(
      "a",
      { href: `#/cases/${case_id}`, title: "Open its case" },
      loaders.get(case_id).image(cell),
      h("small", reviewer),
    );
  };
  const more = async () => {
    const found = await ask("/agreement/cells", { ...square, offset: tiles.children.length, limit: AT_ONCE });
    tiles.append(...found.map(tile));
    fill(foot, found.length > 0 && tiles.children.length < total && button("Show more", more, ".small"));
  };
  await more();
  const title = `${count(total, "cell")}: ${squareName(square, names)}`;
  dialog(title, () => [tiles, foot], ".wide").addEventListener("close", () => closing.abort());
}
