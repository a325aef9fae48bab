// What is known of a specimen's patient: who they are, their conditions, and their other counts.

import { write } from "../lib/api.js";
import { attempt, button, h, table } from "../lib/dom.js";
import { VALUES, valueText } from "../lib/samples.js";
import { caseBadge, moment } from "../lib/words.js";
import { countPlots } from "./plot.js";

const capital = (text) => text[0].toUpperCase() + text.slice(1);
const person = ({ sex, born }) => [sex, born && `born ${born}`].filter(Boolean).join(", ");

export function clashNotice({ specimens }) {
  const [own, others] = [specimens.find((each) => each.current), specimens.filter((each) => each.clash)];
  const named = others.slice(-3).map((each) => `${each.specimen_id || moment(each.at)} (${person(each)})`);
  const text = `This specimen is ${person(own)}, unlike ${named.join("; ")}. They are not compared: check the ids.`;
  return others.length > 0 && h(".notice", h("p.grow", h("strong", "Two people under one patient id?"), " ", text));
}

export function conditions({ specimen, patient_id, conditions: noted, condition_names: names }, reload) {
  if (!patient_id) return null;
  const change = (method, code) => write(method, `/specimens/${specimen}/conditions/${code}`).then(reload);
  const others = Object.entries(names).filter(([code]) => !noted.some((each) => each.code === code));
  const choice = h(
    "select",
    { "aria-label": "A known condition" },
    h("option", { value: "" }, "Choose…"),
    others.map(([code, name]) => h("option", { value: code }, capital(name))),
  );
  const line = ({ code, noted_by, noted_at }) =>
    h(
      ".row",
      h("strong", capital(names[code])),
      h("small", `${noted_by}, ${moment(noted_at)}`),
      button("Remove", () => change("DELETE", code), ".link", { "data-key": `remove ${code}` }),
    );
  return [
    h("h2", "Known conditions"),
    noted.map(line),
    h(
      ".row",
      choice,
      button("Note it", () => choice.value && attempt(() => change("PUT", choice.value))),
    ),
    h("small", "A known condition stops repeat films for what it explains. It never stops a critical value."),
  ];
}

export function earlierCounts({ patient_id, specimens }) {
  if (!patient_id) return h("p.muted", "There is no patient id, so no other specimen can be found.");
  if (specimens.length < 2) return h("p.muted", `Patient ${patient_id} has no other specimen.`);
  const line = (each) =>
    h(
      `tr${each.current ? ".current" : ""}`,
      h("td", moment(each.at)),
      h("td", each.specimen_id, each.clash && h("small.problem", `Another ${each.clash}`)),
      Object.entries(VALUES).map(([key, [name]]) =>
        h("td", each.count && [h("span.folded", `${name} `), valueText(each.count, key)]),
      ),
      h("td", each.case && h("a", { href: `#/cases/${each.case.id}` }, caseBadge(each.case))),
    );
  const header = ["When", "Specimen", ...Object.values(VALUES).map(([name, unit]) => [name, h("small", unit)]), "Film"];
  return [
    h("h2", `Counts of patient ${patient_id}`),
    countPlots(specimens),
    table(header, specimens.toReversed().map(line), ".past-counts.folds"),
  ];
}
