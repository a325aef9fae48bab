// The photos tab: adding photos, and what became of each.

import { apiUrl } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { dropZone, photoButtons } from "../lib/files.js";
import { badge, count } from "../lib/words.js";
import { openField } from "./field.js";

const previews = new WeakMap(); // for each review, so that redrawing loads none of them again

export function photosPane(review, labels) {
  const hint = "The count rises as you go. Photos can come from any device that has this case open.";
  const cards = review.view.fields.map((field, number) => card(review, labels, field, number));
  const isRefused = (_, number) => review.view.fields[number].refusal;
  return h(
    ".stack",
    !review.locked &&
      dropZone(
        "Drop photos here",
        hint,
        photoButtons((files) => review.addPhotos(files)),
      ),
    h(
      ".photos",
      cards.filter(isRefused),
      cards.filter((each, number) => !isRefused(each, number)),
    ),
  );
}

function card(review, labels, field, number) {
  const { refusal } = field;
  const leftOut = refusal?.code === "left_out";
  const toggle = () => review.correct({ action: "photo", photo: number, left_out: !leftOut });
  const seen =
    field.cells && field.repeats === field.cells
      ? "A repeat: not counted"
      : `${count(field.white, "white cell")}, ${count(field.cells, "cell")} in all`;
  const open = () => openField(review, labels, number);
  return h(
    `.photo${refusal ? ".refused" : ""}`,
    field.size[0] > 0 &&
      button(preview(review, number), open, ".preview", {
        "aria-label": `Open photo ${number + 1}`,
        "data-key": `photo ${number}`,
      }),
    h("strong", { title: field.file }, `${number + 1}. ${field.file.split("/").at(-1)}`),
    refusal
      ? h("p", badge("failed", leftOut ? "Left out" : "Refused"), " ", !leftOut && refusal.detail)
      : h("small", seen),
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
