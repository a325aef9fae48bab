// The parts of a form that a new case and an existing one share.

import { field, fill, h, switcher } from "./dom.js";
import { fileButton } from "./files.js";

export function detailFields(details = {}) {
  const input = (name, attributes = {}, value = details[name]) =>
    h("input", { name, value, autocomplete: "off", maxlength: 200, ...attributes });
  const sexes = { "": "Not known", female: "Female", male: "Male" };
  const option = ([value, text]) => h("option", { value, selected: value === details.sex }, text);
  return h(
    ".fields",
    field("Specimen ID", input("specimen_id")),
    field("Patient ID", input("patient_id")),
    field("Age in years", input("age_years", { type: "number", min: 0, max: 125, step: "any" })),
    field("Sex", h("select", { name: "sex" }, Object.entries(sexes).map(option))),
    field("Collected", input("collected_at", { type: "datetime-local" }, localTime(details.collected_at))),
    field("Requesting clinician", input("clinician")),
    field("Clinician’s e-mail", input("clinician_email", { type: "email" })),
  );
}

export function detailsFrom(values) {
  const { specimen_id, patient_id, clinician, clinician_email } = values;
  return {
    ...{ specimen_id, patient_id, clinician, clinician_email },
    age_years: values.age_years === "" ? null : Number(values.age_years),
    sex: values.sex || null,
    collected_at: values.collected_at ? values.collected_at + zoneOffset(new Date(values.collected_at)) : null,
  };
}

function localTime(iso) {
  if (!iso) return null;
  const moment = new Date(iso);
  return new Date(moment - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 16);
}

function zoneOffset(moment) {
  const minutes = -moment.getTimezoneOffset();
  return (minutes < 0 ? "-" : "+") + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
}

const COUNTS = ["10^9/L", "/µL"];
const TYPED = [
  ["Hb", ["g/L", "g/dL", "mmol/L"]],
  ["WBC", COUNTS],
  ["Platelets", COUNTS],
  ["RBC", ["10^12/L"]],
  ["HCT", ["%", "L/L"]],
  ["MCV", ["fL"]],
  ["RDW", ["%"]],
  ["Neutrophils", [...COUNTS, "%"]],
  ["Lymphocytes", [...COUNTS, "%"]],
  ["Monocytes", [...COUNTS, "%"]],
];

/** A CBC as a file or typed in. `file()` gives what was chosen, or null; typed values travel as a small table. */
export function cbcInput() {
  let chosen = null;
  const typed = TYPED.map(([name, units]) => ({
    name,
    value: h("input", {
      inputmode: "decimal",
      autocomplete: "off",
      pattern: "[<>]?\\s*[0-9]*[.,]?[0-9]+\\s*",
      "aria-label": name,
    }),
    unit: unitSelect(name, units),
  }));
  const name = h("span.muted", "CSV, Excel, HL7, ASTM or FHIR, as the analyzer saved it.");
  const choose = ([file]) => fill(name, h("strong", (chosen = file).name));
  const panes = {
    file: [h(".row", fileButton("Choose a CBC file", choose), name), cbcOptions()],
    typed: h(
      ".fields.typed",
      typed.map((each) => h(".field", h("span", each.name), h(".joined", each.value, each.unit))),
    ),
  };
  const element = h(".stack");
  let mode;
  const show = (next) => {
    mode = next;
    fill(element, switcher("CBC source", { file: "From a file", typed: "Type it in" }, mode, show), panes[mode]);
  };
  show("file");

  function file() {
    if (mode === "file") return chosen;
    const filled = typed.filter((each) => each.value.value.trim());
    const lines = [
      filled.map((each) => `${each.name} (${each.unit.value})`),
      filled.map((each) => each.value.value.trim()),
    ];
    return filled.length ? new File([lines.map((line) => line.join("\t")).join("\n")], "typed CBC.tsv") : null;
  }
  return { element, file };
}

/** For a file whose columns or units are not recognized. The error says what to enter. */
export function cbcOptions() {
  const input = h("input", {
    name: "cbc_options",
    placeholder: "--column 'HEADER=hb' --unit hb=g/dL",
    spellcheck: "false",
  });
  return h(
    "details.options",
    h("summary", "Reading options"),
    field("If a message asks for an option, enter it here", input),
  );
}

/** A lab always uses the same units, so the choice is remembered. */
function unitSelect(name, units) {
  const key = `unit of ${name}`;
  const option = (unit) =>
    h("option", { value: unit, selected: unit === localStorage[key] }, unit.replace("^9", "⁹").replace("^12", "¹²"));
  const remember = (event) => (localStorage[key] = event.target.value);
  return h(
    "select",
    { "aria-label": `Unit of ${name}`, onchange: remember, disabled: units.length === 1 },
    units.map(option),
  );
}
