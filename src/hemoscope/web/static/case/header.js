// The top of the review page: whose case it is, what can be done with it, and what needs attention.

import { acknowledgeButton, deliveryNotes } from "../lib/alerts.js";
import { button, dialog, h, table } from "../lib/dom.js";
import { fileButton } from "../lib/files.js";
import { badge, caseBadge, count, meter, moment, number } from "../lib/words.js";
import { editDetails, exportReport, signCase } from "./dialogs.js";

export function header(review, user) {
  const { view } = review;
  const { age_years, sex, collected_at, clinician } = view.details;
  const facts = [
    view.ids.patient_id ? `Patient ${view.ids.patient_id}` : "No patient ID",
    age_years != null && `${age_years} y`,
    sex,
    collected_at && `collected ${moment(collected_at)}`,
    clinician,
  ];
  const amend = () => {
    review.unlocked = true;
    review.announce();
  };
  const sign = button(view.version ? "Sign the amendment" : "Sign", () => signCase(review, user), ".primary", {
    disabled: view.stage === "signed" || review.busy,
    title: review.busy ? "Wait for the analysis to finish" : null,
  });
  return [
    h(
      ".identity",
      h(".row", h("h1", view.ids.specimen_id || "No specimen ID"), caseBadge(view)),
      h(
        "p.muted",
        facts.filter(Boolean).join(" · "),
        " ",
        !review.locked && button("Edit details", () => editDetails(review, user), ".link"),
      ),
    ),
    tally(review),
    h(
      ".row",
      button("Keys", showKeys, ".quiet.keyboard-only"),
      !review.locked && [
        button("Undo", () => review.undo(), "", { disabled: !view.undo, title: view.undo }),
        fileButton("Add photos", (files) => review.addPhotos(files), { multiple: true }),
        fileButton(
          "Take a photo",
          (files) => review.addPhotos(files),
          { accept: "image/*", capture: "environment" },
          ".touch-only",
        ),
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
  const working = review.uploading || (review.busy && `Analyzing photo ${analyzed + 1} of ${photos}…`);
  return h(
    ".progress",
    h("p.tally", h("strong", number(total)), total < wanted ? ` of ${wanted} white cells` : " white cells counted"),
    meter(`${total} of ${wanted} white cells`, total / wanted),
    h("small", working || `From ${count(photos, "photo")}`),
  );
}

export function banners(review, showPhotos) {
  const { view } = review;
  const alert = view.alerts.find((each) => !each.acknowledged_at);
  const refused = view.fields.filter((field) => field.refusal && field.refusal.code !== "left_out");
  const latest = view.versions.at(-1);
  const signed = latest && `Version ${latest.number} was signed by ${latest.signed_by} on ${moment(latest.signed_at)}.`;
  const dismissRefusals = () => {
    review.refusalsSeen = refused.length;
    review.announce();
  };
  const drifted = latest &&
    latest.level !== view.level && [badge(latest.level), "was signed; this page applies today’s limits."];
  const stale = alert && view.level !== "urgent" && "This case was urgent: ";
  return [
    alert &&
      h(
        ".alert",
        badge("urgent"),
        h(".grow", h("p.clipped", { title: alert.text }, stale, alert.text), deliveryNotes(alert)),
        acknowledgeButton(alert.id, () => review.reload()),
      ),
    review.locked &&
      h(
        ".notice.signed",
        h("strong", "✓ Signed."),
        h("span", signed, latest.reason && ` Amended because: ${latest.reason}`),
        drifted,
      ),
    latest &&
      !review.locked &&
      h(
        ".notice",
        h("strong", "Amending."),
        h("span", `${signed} It stays on record, and changes are preliminary until you sign them.`),
      ),
    refused.length > review.refusalsSeen &&
      !review.locked &&
      h(
        ".notice",
        h("strong", `${count(refused.length, "photo")} refused.`),
        h("span.grow", `${refused.at(-1).file}: ${refused.at(-1).refusal.detail}`),
        button("See photos", showPhotos, ".link"),
        button("Dismiss", dismissRefusals, ".link", { "data-key": "dismiss refusals" }),
      ),
  ];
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
    ["Z", "Undo"],
    ["1 to 9", "Go to that tab"],
  ];
  dialog("Keys", () =>
    table(
      ["Key", "Does"],
      keys.map(([key, text]) => [h("kbd", key), text]),
    ),
  );
}
