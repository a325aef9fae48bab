// The blasts, promyelocytes and parasites that nobody has judged, as the Sign dialog shows them first.

import { button, h } from "../lib/dom.js";

/** `correct` sends a correction, and `look(tab, gallery)` leaves the dialog for the cells. */
export function suspects({ suspects, findings }, thumbnails, correct, look) {
  const group = ({ code, text, count, cells }) => {
    const ids = cells.map((cell) => cell.id);
    const [some, these] = [
      count > cells.length,
      cells.length === 1 ? "it" : count > cells.length ? `these ${cells.length}` : "them",
    ];
    const choice = (label, action) => button(label, action, ".small", { "data-key": `${code} ${label}` });
    const accepts = some && findings.some((each) => each.code === code && each.cells >= count);
    return h(
      ".stack.tight",
      { role: "group", "aria-label": text },
      h("strong", text, some && `; here are the ${cells.length} likeliest`),
      h(
        ".suspect-cells",
        ids.map((id) => thumbnails.image(id)),
      ),
      h(
        ".row",
        choice(`Confirm ${these}`, () => correct({ action: "confirm", cells: ids })),
        accepts && choice("Accept the finding", () => correct({ action: "finding", code, decision: "accepted" })),
        choice(`Rule ${these} out`, () => correct({ action: "relabel", cells: ids, label: "unidentified" })),
        choice("Look closer", () => (code === "parasites" ? look("red", "infected") : look("white", `white.${code}`))),
      ),
    );
  };
  const consequence = h("small", "If you sign without judging them, the report says that nobody confirmed them.");
  return (
    suspects.length > 0 &&
    h("section.suspects.stack", h("h2", "Nobody has judged these cells"), suspects.map(group), consequence)
  );
}
