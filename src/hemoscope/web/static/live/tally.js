// The case's count as it rises. It is the server's own, so it is what the review will show.

import { h } from "../lib/dom.js";
import { badge, count, meter, number } from "../lib/words.js";

export function tally({ goal, differential, red_cells, analyzed, photos, findings }, sending, types) {
  const { kind, counted, wanted } = goal;
  const others = kind === "white" ? count(red_cells, "red cell") : count(differential.total, "white cell");
  const waiting = sending + photos - analyzed;
  const seen = Object.entries(differential.classes).filter(([, share]) => share.count);
  const line = ([label, share]) => h("li", h("span", types.name({ kind: "white", label })), h("strong", share.count));
  const words = counted < wanted ? ` of ${number(wanted)} ${kind} cells` : ` ${kind} cells: enough`;
  return [
    h("p.total", h("strong", number(counted)), words),
    meter(`${counted} of ${wanted} ${kind} cells`, counted / wanted),
    h("small", `${others} in ${count(analyzed, "photo")}`, waiting > 0 && `; ${waiting} on the way`),
    findings.map(({ level, headline }) => h("p.found", badge(level), " ", headline)),
    seen.length > 0 && h("ul.kinds", seen.sort(([, a], [, b]) => b.count - a.count).map(line)),
  ];
}
