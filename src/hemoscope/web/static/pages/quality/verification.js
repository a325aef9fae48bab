// Readers' manual counts against the stored cases of the same specimens.

import { ask, download, formData } from "../../lib/api.js";
import { button, fill, h, table } from "../../lib/dom.js";
import { acceptDrops, dropZone, fileButton } from "../../lib/files.js";
import { card, chart } from "./parts.js";

const HINT =
  "CSV or Excel, with a row for each count: specimen, reader, and the cells counted under neutrophil, lymphocyte, monocyte, eosinophil, basophil and any other type.";

export function verificationView({ visit }) {
  const results = h(".stack", { "aria-live": "polite" });
  const uncorrected = h("input", { type: "checkbox", onchange: () => visit.manual && compare() });
  let asked = 0;

  async function compare() {
    const turn = ++asked;
    const body = formData({ file: visit.manual, before_review: uncorrected.checked });
    fill(results, h("p.muted", `Comparing ${visit.manual.name}…`));
    const content = await ask("/verification", body).then(
      (found) => report(found, visit.manual.name, body),
      (error) => h("p.problem", { role: "alert" }, error.message),
    );
    if (turn === asked) fill(results, content);
  }

  async function take(files) {
    if (files.length > 1) throw new Error("Give all the counts in one file.");
    // A copy, so that the PDF is of the counts on screen even if the file is edited meanwhile.
    visit.manual = new File([await files[0].arrayBuffer()], files[0].name);
    await compare();
  }

  if (visit.manual) compare();
  const choice = h(
    ".card.stack",
    dropZone("Drop the readers’ counts here", HINT, fileButton("Choose a file of counts", take)),
    h("label", uncorrected, " Compare with the models alone, before reviewers’ corrections"),
  );
  return acceptDrops(h(".stack", choice, results), take);
}

function report({ scope, warnings, tables, plots, plot_key }, name, body) {
  const tableCard = ({ title, header, rows, note, marked }) => {
    const line = (row, index) =>
      h(
        `tr${marked.includes(index) ? ".differed" : ""}`,
        row.map((cell) => h("td", cell)),
      );
    return card(title, table(header, rows.map(line), ".compact.figures-table"), h("small", note));
  };
  const charts = Object.entries(plots).flatMap(([type, [line, differences]]) => [
    chart(line, `${type}: hemoscope against the readers`),
    chart(differences, `${type}: the differences`),
  ]);
  return [
    h(
      ".row.spread",
      h("p.file-scope", h("strong", name), ` ${scope}`),
      button("Download the PDF", () => download("/verification/pdf", body), ".primary"),
    ),
    warnings.map((text) => h(".notice", text)),
    tables.slice(0, -1).map(tableCard),
    card("Plots", h("small", plot_key), h(".charts.pairs", charts)),
    tableCard(tables.at(-1)),
  ];
}
