// The report as it goes out. The server words all of it, as it does the PDF.

import { h } from "../lib/dom.js";

/** With `brief`, only the results: the Sign dialog has its own fields for the rest. */
export function sheet(report, { brief = false } = {}) {
  const urgent = report.statements.filter((each) => each.urgent);
  const others = [
    ...report.statements.filter((each) => !each.urgent).map((each) => each.text),
    !brief && report.comment,
  ];
  return h(
    "article.sheet",
    { "aria-label": "The report" },
    !brief && heading(report),
    report.note && h("p", h("strong", report.note)),
    report.amendment && h("p.problem", `Amended because: ${report.amendment}`),
    urgent.length > 0 &&
      h(
        ".critical.boxed",
        urgent.map((each) => h("p", each.text)),
      ),
    h(
      "div",
      others.map((text) => text && h("p.comment", text)),
    ),
    report.sections.map(section),
    report.withdrawn.length > 0 && h("small", `Withdrawn: ${report.withdrawn.map((each) => each.name).join(", ")}.`),
    !brief &&
      h(
        "div",
        report.signatures.map((text) => h("p", h("strong", text))),
        h("small", report.disclaimer),
      ),
  );
}

function heading({ lab, title, status, status_text, facts }) {
  return [
    h(
      "header",
      h("div", h("h2", lab.name || title), lab.name && h("small.comment", lab.address), lab.name && h("small", title)),
      h(status === "final" ? "strong" : "strong.critical", status_text),
    ),
    h(
      "dl",
      facts.map(({ name, value }) => h("div", h("dt", name), h("dd", { dir: "auto" }, value))),
    ),
  ];
}

function section({ title, rows, remark }) {
  const result = ({ text, flag, flag_text, reference_text }, _, all) =>
    h(
      flag?.length === 2 ? "td.critical" : "td",
      { colspan: all.length === 1 && 2 },
      h(flag ? "strong" : "span", text, flag_text && ` ${flag_text}`),
      reference_text && [" ", h("span.muted", `(${reference_text})`)],
    );
  const line = ({ name, indent, results }) =>
    h("tr", h(indent ? "th.indented" : "th", { scope: "row" }, name), results.map(result));
  return h("section", h("h3", title), h("table", h("tbody", rows.map(line))), remark && h("small", remark));
}
