// How to read an unusual CBC file. The server speaks of the `cbc` command's options; here each is a field.

import { field, h } from "./dom.js";

const OPTIONS = {
  "--column": ["Columns", "Hämo=hb"],
  "--unit": ["Units", "hb=mmol/L"],
  "--sex-code": ["Sex codes", "1=male"],
  "--sheet": ["Sheet", "Monday"],
  "--encoding": ["Encoding", "cp1252"],
};
const MENTION = new RegExp(
  `(${Object.keys(OPTIONS).join("|")})(?: '([^']+)'| (utf-16|\\S+=[^\\s,;)]*[^\\s,;.)]))?`,
  "g",
);

/** A message about a CBC file, with each option that it names put as the field to fill in. */
export function inPageWords(text) {
  return text.replace(MENTION, (_, option, quoted, bare) => {
    const [value, place] = [quoted ?? bare, `the reading option ${OPTIONS[option][0]}`];
    return value ? `“${value}” in ${place}` : place;
  });
}

/** `text()` gives the server's `cbc_options`. `explain(error)` gives its message, and shows the fields that it names. */
export function readingOptions(onchange) {
  const boxes = Object.entries(OPTIONS).map(([option, [label, example]]) => {
    const box = h("textarea", { rows: 1, spellcheck: "false", placeholder: `such as ${example}`, onchange });
    return { option, box, element: field(label, box) };
  });
  const element = h(
    "details.options",
    h("summary", "Reading options"),
    h("small", "Only for a file that is not read as it should be. Put several entries on separate lines."),
    h(
      ".fields",
      boxes.map((each) => each.element),
    ),
  );
  const quoted = (value) => `'${value.replaceAll("'", `'"'"'`)}'`;
  const entries = ({ option, box }) =>
    box.value
      .split("\n")
      .map((line) => line.trim())
      .filter(Boolean)
      .map((line) => `${option} ${quoted(line)}`);
  const explain = ({ message }) => {
    element.open ||= inPageWords(message) !== message;
    return inPageWords(message);
  };
  return { element, explain, text: () => boxes.flatMap(entries).join(" ") };
}
