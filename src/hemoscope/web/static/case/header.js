// The top of the review page: whose case it is, and what can be done with it.

import { ORDERS } from "../lib/details.js";
import { button, dialog, h, table } from "../lib/dom.js";
import { cameraButton, fileButton } from "../lib/files.js";
import { caseBadge, count, meter, moment, number, patientAge, percent, statBadge } from "../lib/words.js";
import { editDetails, exportReport } from "./dialogs.js";
import { addFiles } from "./photos.js";
import { signCase } from "./signing.js";

export function header(review) {
  const { view } = review;
  const { patient_name, birth_date, age_years, sex, ward, collected_at, clinician, order, priority } = view.details;
  const facts = [
    patient_name,
    view.ids.patient_id ? `Patient ${view.ids.patient_id}` : "No patient ID",
    birth_date ? `born ${birth_date}` : age_years != null && patientAge(age_years),
    sex,
    collected_at && `collected ${moment(collected_at)}`,
    clinician,
    ward,
    ORDERS[order],
  ];
  const take = (files) => addFiles(review, files);
  const amend = () => review.send("POST", "/amendment");
  const step = (text, way) => button(text, () => review.step(way), "", { disabled: !view[way], title: view[way] });
  const waiting = review.busy || review.uploads.sending > 0;
  const signWhenSaved = () => review.reload().then(() => signCase(review)); // after the changes under way
  const sign = button(view.version ? "Sign the amendment" : "Sign", signWhenSaved, ".primary", {
    disabled: waiting,
    title: waiting ? "Wait for the photos to be analyzed" : null,
  });
  return [
    h(
      ".identity",
      h(".row", h("h1", view.ids.specimen_id || "No specimen ID"), caseBadge(view), statBadge(priority)),
      h(
        "p.muted",
        facts.filter(Boolean).join(" · "),
        " ",
        !review.locked && button("Edit details", () => editDetails(review), ".link"),
      ),
    ),
    tally(review),
    h(
      ".row",
      button("Keys", showKeys, ".quiet.keyboard-only"),
      !review.locked && [
        step("Undo", "undo"),
        step("Redo", "redo"),
        fileButton("Add photos", take, { multiple: true }),
        cameraButton(take),
        h("a.button", { href: `#/live/${view.id}` }, "Count live"),
      ],
      review.locked
        ? [button("Amend", amend), button("Export", () => exportReport(review), ".primary")]
        : [button("Export", () => exportReport(review)), sign],
    ),
  ];
}

function tally(review) {
  const { differential, white_cells_wanted: wanted, analyzed, photos } = review.view;
  const { total } = differential;
  const { sending, share } = review.uploads;
  const working = sending
    ? `Sending ${count(sending, "photo")}: ${percent(share)}`
    : review.busy && `Analyzing photo ${analyzed + 1} of ${photos}…`;
  return h(
    ".progress",
    h("p.tally", h("strong", number(total)), total < wanted ? ` of ${wanted} white cells` : " white cells counted"),
    wanted > 0 && meter(`${total} of ${wanted} white cells`, total / wanted),
    h("small", working || `From ${count(photos, "photo")}`),
  );
}

export function showKeys() {
  const keys = [
    ["Arrows", "Move between cells; with Shift, select as you go"],
    ["A letter", "Give the selected cells that label (the letters are on the buttons)"],
    ["Enter", "Confirm the selected cells as they are"],
    ["Delete", "Reject them as not cells"],
    ["Space", "Add this cell to the selection, or take it out; Ctrl+arrows keep the selection"],
    ["Ctrl+A", "Select the whole gallery"],
    ["Esc", "Select nothing"],
    ["F", "Show the cell in its field, where a missed cell can be added"],
    ["Z", "Undo; with Shift, redo"],
    ["1 to 9", "Go to that tab"],
  ];
  dialog("Keys", () =>
    table(
      ["Key", "Does"],
      keys.map(([key, text]) => [h("kbd", key), text]),
    ),
  );
}
