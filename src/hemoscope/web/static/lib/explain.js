// Why a cell got its label: its heat maps, probabilities and audit.

import { fill, h, switcher } from "./dom.js";
import { meter, percent } from "./words.js";

const MAPS = {
  crop: ["Cell", ""],
  gradcam: ["Evidence", "The label rests on what the map covers in red."],
  anomaly: ["Unusual", "It departs from normal cells where the map is red."],
};
const OPINIONS = { pass: "Passed.", shortcut: "Failed.", unavailable: "Unavailable:" };
let preferred = "crop";

/** `urlOf(map)` gives each picture's address; `maps` says which this cell has. */
export function heatMaps(urlOf, maps) {
  const element = h(".stack.heat-maps");
  const show = (map) => {
    const image = h("img", { src: urlOf(map), alt: `${MAPS[map][0]} view of the cell` });
    image.onerror = () => image.replaceWith(h(".missing", "This view is not available for this cell."));
    const choices = Object.fromEntries(maps.map((each) => [each, MAPS[each][0]]));
    const choose = (next) => show((preferred = next));
    fill(
      element,
      image,
      maps.length > 1 && switcher("View", choices, map, choose),
      MAPS[map][1] && h("small", MAPS[map][1]),
    );
  };
  show(maps.includes(preferred) ? preferred : maps[0]);
  return element;
}

/** The bars share the doubt in the cell's confidence, such as that it is no white cell, so that the two agree. */
export function probabilities({ probabilities: chances, label, confidence, reviewed }, types, most = 4) {
  const likeliest = Object.entries(chances)
    .sort((a, b) => b[1] - a[1])
    .slice(0, most);
  const own = chances[label] ?? likeliest[0]?.[1];
  const line = ([label, share]) => {
    const chance = reviewed || !own ? share : confidence * (share / own);
    return [
      h("span", types.name({ kind: "white", label })),
      meter(percent(chance), chance),
      h("span", percent(chance)),
    ];
  };
  return likeliest.length > 0 && h(".probabilities", likeliest.map(line));
}

export function facts(cell) {
  const inside =
    cell.audit.evidence_inside == null ? "" : ` ${percent(cell.audit.evidence_inside)} of evidence in the cell.`;
  const audits = { pass: `Passed.${inside}`, shortcut: `Failed: the label rests on the surroundings.${inside}` };
  const opinion = cell.audit.second_opinion;
  const lines = [
    ["Audit", audits[cell.audit.verdict]],
    ["Second opinion", opinion && `${OPINIONS[opinion.verdict]} ${opinion.reason}`],
    ["From normal", cell.anomaly != null && `${cell.anomaly.toFixed(1)} SD${cell.flagged ? ", unusual" : ""}`],
    ["Parasite score", cell.parasite != null && percent(cell.parasite)],
  ];
  return h(
    "dl.facts",
    lines.filter(([, text]) => text).map(([term, text]) => [h("dt", term), h("dd", text)]),
  );
}
