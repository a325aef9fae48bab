// The case's count as it rises. It is the server's own, so it is what the review will show.

import { h } from "../lib/dom.js";
import { badge, count, meter, number } from "../lib/words.js";

export function tally({ differential, white_cells_wanted: wanted, red_cells, analyzed, photos, findings }, sending, types) {
  const { total, classes } = differential;
  const waiting = sending + photos - analyzed;
  const seen = Object.entries(classes).filter(([, share]) => share.count);
  const line = ([label, share]) => h("li", h("span", types.name({ kind: "white", label })), h("strong", share.count));
  return [
    h("p.total", h("strong", number(total)), total < wanted ? ` of ${wanted} white cells` : " white cells: enough"),
    meter(`${total} of ${wanted} white cells`, total / wanted),
    h("small", `${count(red_cells, "red cell")} in ${count(analyzed, "photo")}`, waiting > 0 && `; ${waiting} on the way`),
    findings.map(({ level, headline }) => h("p.found", badge(level), " ", headline)),
    seen.length > 0 && h("ul.kinds", seen.sort(([, a], [, b]) => b.count - a.count).map(line)),
  ];
}
