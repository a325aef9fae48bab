// The photos tab: adding photos, and what became of each.

import { apiUrl } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { byKind, dropZone, photoButtons } from "../lib/files.js";
import { badge, count } from "../lib/words.js";
import { editCbc } from "./dialogs.js";
import { openField } from "./field.js";

const previews = new WeakMap(); // for each review, so that redrawing loads none of them again

export const isRepeat = ({ cells, repeats, refusal }) => !refusal && cells > 0 && repeats === cells;

/** Photos are sent. A count file among them is offered as the case's CBC. */
export function addFiles(review, files) {
  const { photos, counts } = byKind(files);
  review.uploads.add(photos);
  if (counts.length && !review.refuses()) editCbc(review, counts, { alongside: photos.length > 0 });
}

export function photosPane(review, types) {
  const hint = "The count rises as you go. Photos can come from any device that has this case open.";
  const cards = review.view.fields.map((field, number) => card(review, types, field, number));
  const uncounted = (card) => card.matches(".refused");
  return h(
    ".stack",
    !review.locked &&
      dropZone(
        "Drop photos here",
        hint,
        photoButtons((files) => addFiles(review, files)),
      ),
    h(
      ".photos",
      cards.filter(uncounted),
      cards.filter((each) => !uncounted(each)),
    ),
  );
}

function card(review, types, field, number) {
  const { refusal } = field;
  const leftOut = refusal?.code === "left_out";
  const toggle = () => review.correct({ action: "photo", photo: number, left_out: !leftOut });
  const overlap = field.repeats > 0 ? `; ${field.repeats} also in another photo` : "";
  const seen = isRepeat(field)
    ? h("p", badge("failed", "Repeat"), " Its cells are counted in another photo.")
    : h("small", `${count(field.white, "white cell")}, ${count(field.cells, "cell")} in all${overlap}`);
  const verdict = { left_out: "Left out", late: "Late" }[refusal?.code] ?? "Refused";
  const open = () => openField(review, types, number);
  return h(
    `.photo${refusal || isRepeat(field) ? ".refused" : ""}`,
    field.size[0] > 0 &&
      button(preview(review, number), open, ".preview", {
        "aria-label": `Open photo ${number + 1}`,
        "data-key": `photo ${number}`,
      }),
    h("strong", { title: field.file }, `${number + 1}. ${field.file.split("/").at(-1)}`),
    refusal ? h("p", badge("failed", verdict), " ", !leftOut && refusal.detail) : seen,
    !review.locked &&
      (leftOut || !refusal) &&
      button(leftOut ? "Take back in" : "Leave out", toggle, ".link", { "data-key": `leave ${number}` }),
  );
}

function preview(review, number) {
  if (!previews.has(review)) previews.set(review, []);
  return (previews.get(review)[number] ??= h("img", {
    loading: "lazy",
    alt: "",
    src: apiUrl(`${review.path}/photos/${number}/image?size=360`),
  }));
}
