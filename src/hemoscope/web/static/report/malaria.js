// The reviewer's malaria result: what the thin film shows, and the tests done beside it.

import { senderFor } from "../case/dialogs.js";
import { field, formDialog, h } from "../lib/dom.js";

const TESTS = {
  thick_film: ["Thick film", "Such as 2,400 per µL"],
  rapid_test: ["Rapid test", "Such as HRP2 line only"],
};
const RESULTS = { "": "Not done", positive: "Positive", negative: "Negative", invalid: "Invalid" };

export function editMalaria(review) {
  const { entries } = review.view;
  const send = senderFor(review, () => {});
  const ticks = (name, legend) => {
    const tick = ([key, text]) =>
      h("label", h("input", { type: "checkbox", name: `${name}.${key}`, checked: entries[name].includes(key) }), text);
    return h("fieldset.ticks", h("legend", legend), Object.entries(review.choices[name]).map(tick));
  };
  const test = ([name, [label, placeholder]]) => {
    const option = ([value, text]) => h("option", { value, selected: value === entries[name]?.result }, text);
    const detail = h("input", { name: `${name}.detail`, maxlength: 120, placeholder, value: entries[name]?.detail });
    return [
      field(label, h("select", { name }, Object.entries(RESULTS).map(option))),
      field(`${label}: detail`, detail),
    ];
  };
  const percent = { name: "parasitemia_pct", type: "number", min: 0.0001, max: 100, step: "any" };
  const content = [
    ticks("species", "Species on the thin film"),
    ticks("stages", "Stages"),
    field(
      "Parasitemia in percent",
      h("input", { ...percent, value: entries.parasitemia_pct }),
      "Only if you counted it yourself. Otherwise it comes from the infected cells in the photos.",
    ),
    h(".fields", Object.entries(TESTS).map(test)),
  ];
  const save = (values, signal) => {
    const ticked = (name) => Object.keys(review.choices[name]).filter((key) => values[`${name}.${key}`]);
    const given = { species: ticked("species"), stages: ticked("stages") };
    given.parasitemia_pct = Number(values.parasitemia_pct) || null;
    for (const [name, [label]] of Object.entries(TESTS)) {
      const detail = values[`${name}.detail`].trim();
      if (detail && !values[name]) throw new Error(`${label}: choose its result, or clear its detail.`);
      given[name] = values[name] ? { result: values[name], detail } : null;
    }
    const changed = Object.entries(given).filter(
      ([name, value]) => JSON.stringify(value) !== JSON.stringify(entries[name]),
    );
    return changed.length && send("POST", "/corrections", { action: "enter", ...Object.fromEntries(changed) }, signal);
  };
  formDialog("Malaria result", "Save", content, save);
}
