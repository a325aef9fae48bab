// How a blood count is shown, wherever it appears.

export const VALUES = { hb: ["Hb", "g/L"], wbc: ["WBC", "10⁹/L"], plt: ["PLT", "10⁹/L"], mcv: ["MCV", "fL"] };

export const sampleName = (sample) => sample.id ?? `Row ${sample.row}`;

/** A value as the analyzer gave it: four digits hold any count, and one beyond its range keeps its sign. */
export function valueText({ values, bounds }, key) {
  if (values[key] == null) return "–";
  return (bounds[key] ?? "") + values[key].toLocaleString("en-US", { maximumSignificantDigits: 4 });
}

export function mainValues(sample) {
  return Object.entries(VALUES)
    .filter(([key]) => sample.values[key] != null)
    .map(([key, [name, unit]]) => ({ name, unit, text: valueText(sample, key) }));
}
