// A blood count that is typed in. It travels as a small table, so the server reads it like any file.

import { h } from "./dom.js";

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

/** `file()` gives the table, or null if nothing was typed. */
export function typedCount() {
  const pattern = "\\s*[<>]?\\s*[0-9]*[.,]?[0-9]+\\s*";
  const entries = TYPED.map(([name, units]) => ({
    name,
    input: h("input", { inputmode: "decimal", autocomplete: "off", pattern, "aria-label": name }),
    unit: unitSelect(name, units),
  }));
  const file = () => {
    const filled = entries.filter(({ input }) => input.value.trim());
    const header = filled.map(({ name, unit }) => `${name} (${unit.value})`).join("\t");
    const values = filled.map(({ input }) => input.value.trim()).join("\t");
    return filled.length ? new File([`${header}\n${values}`], "typed CBC.tsv") : null;
  };
  const one = ({ name, input, unit }) => h(".field", h("span", name), h(".joined", input, unit));
  return { element: h(".fields.typed", entries.map(one)), file };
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
