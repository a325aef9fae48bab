// The Report tab: the reviewer's own results, beside the report that they make. Each choice is saved at once.

import { signCase } from "../case/signing.js";
import { button, h, switcher } from "../lib/dom.js";
import { count } from "../lib/words.js";
import { editComment } from "./comment.js";
import { countByHand } from "./counter.js";
import { editMalaria } from "./malaria.js";
import { sheet } from "./sheet.js";
import { shortCount } from "./short-count.js";

const GRADES = { none: 0, "1+": 1, "2+": 2, "3+": 3 };

export function reportPane(review, types) {
  const { report } = review.view;
  const earlier = "This version was signed with an earlier release. Its PDF is under Export.";
  return h(
    ".report-pane",
    !review.locked && h(".entries", entries(review, types)),
    h(".card", report ? sheet(report) : h("p.muted", earlier)),
  );
}

function entries(review, types) {
  const { view, choices } = review;
  const enter = (results) => review.correct({ action: "enter", ...results }, view.revision);
  const card = (title, ...content) => h("section.card.stack", h("h2", title), content);
  const line = (name, ...content) => h(".entry", h("span", name), content);

  /** Pressing the chosen one again clears it. */
  const choice = (name, options, current, save) => {
    const words = Object.fromEntries(Object.keys(options).map((text) => [text, text]));
    const chosen = Object.keys(options).find((text) => options[text] === current);
    return switcher(name, words, chosen, (text) => save(text === chosen ? null : options[text]));
  };
  const signs = (kind) =>
    Object.entries(choices.signs)
      .filter(([, sign]) => sign.kind === kind)
      .map(([key, { name, graded }]) => {
        const save = (grade) => enter({ signs: { [key]: grade } });
        return line(name, choice(name, graded ? GRADES : { none: 0, present: 1 }, view.entries.signs[key], save));
      });
  const shape = ([label, name]) => {
    const own = view.entries.grades[label];
    const counted = own === undefined && view.grades[label] && h("small", `counted ${view.grades[label]}+`);
    return line(
      [name, counted],
      choice(name, GRADES, own, (grade) => enter({ grades: { [label]: grade } })),
    );
  };
  const estimates = { low: "low", adequate: "adequate", high: "high" };
  return [
    h(
      ".row",
      button("Count by hand", () => countByHand(review, types), ".small"),
      button("Malaria result", () => editMalaria(review), ".small"),
      button("Comment", () => editComment(review), ".small"),
      !view.referral && button("Refer", () => signCase(review, { refer: true }), ".small"),
    ),
    h("small", "A choice below is saved at once. Press it again to clear it."),
    card("White cells", manualCount(view), shortCount(view, enter), signs("white")),
    card("Red cells", signs("red")),
    card(
      "Platelets",
      line(
        "Estimate",
        choice("Platelets", estimates, view.entries.platelets, (platelets) => enter({ platelets })),
      ),
    ),
    card(
      ["Red-cell shapes", h("small", "Yours replace the counted grades.")],
      Object.entries(choices.grades).map(shape),
    ),
  ];
}

function manualCount({ entries: { manual_count } }) {
  const total = manual_count && Object.values(manual_count.counts).reduce((sum, each) => sum + each);
  const how = manual_count?.alone ? "in place of the photos’" : "added to the photos’";
  return manual_count && h("p", `${count(total, "cell")} counted by hand, ${how}.`);
}
