// What needs attention in a case, above its cells: alerts, its signature, and photos that did not count.

import { undeliveredLines } from "../lib/alerts.js";
import { button, h } from "../lib/dom.js";
import { badge, count, moment } from "../lib/words.js";
import { cancelAmendment } from "./dialogs.js";
import { isRepeat } from "./photos.js";

export function notices(review, alertLines, showPhotos) {
  const { view } = review;
  return [
    alertLines.draw(view.alerts.filter((each) => !each.acknowledged_at)).at(-1), // a specimen has one alert at a time
    undeliveredLines(
      view.undelivered,
      () => null,
      () => review.reload(),
    ),
    withdrawn(view),
    view.duplicate_of &&
      notice(
        "Duplicate.",
        "This specimen has an earlier case.",
        h("a", { href: `#/cases/${view.duplicate_of}` }, "Open it"),
      ),
    signature(review),
    referral(review),
    latePhotos(review),
    heldPhotos(review),
    uncountedPhotos(review, showPhotos),
  ];
}

/** A sentence for each photo, from number `first` on, that the analysis did not count. */
export function setAside({ fields }, first) {
  const sentence = (field) => {
    if (isRepeat(field)) return `${field.file} repeats another photo, so it is not counted. Move to a new field.`;
    const byChoice = ["left_out", "late"].includes(field.refusal?.code);
    return field.refusal && !byChoice && `${field.file} was refused: ${field.refusal.detail}`;
  };
  return fields.slice(first).map(sentence).filter(Boolean);
}

const notice = (title, text, ...actions) => h(".notice", h("p.grow", h("strong", title), " ", text), actions);

function withdrawn({ withdrawn_alerts, alerts }) {
  const alert = withdrawn_alerts.at(-1);
  const text = alert && `A message had gone out, so tell the clinician that this no longer holds: ${alert.text}`;
  return alert && alerts.every((each) => each.acknowledged_at) && notice("An alert was withdrawn.", text);
}

function signature(review) {
  const { versions, level, lis } = review.view;
  const latest = versions.at(-1);
  if (!latest) return null;
  const signed = `Version ${latest.number} was signed by ${latest.signed_by} on ${moment(latest.signed_at)}.`;
  if (!review.locked) {
    const text = `${signed} It stays on record, and changes are preliminary until you sign them.`;
    return notice(
      "Amending.",
      text,
      button("Cancel the amendment", () => cancelAmendment(review), ".link"),
    );
  }
  return h(
    ".notice.signed",
    h(
      ".grow",
      h(
        "p",
        h("strong", "✓ Signed."),
        ` ${signed}`,
        lis?.state === "sent" && " The LIS has it.",
        latest.reason && ` Amended because: ${latest.reason}`,
      ),
      latest.comment && h("p.comment", h("strong", "Comment: "), latest.comment),
      latest.level !== level && h("p", badge(latest.level), " was signed; this page applies today’s limits."),
    ),
  );
}

function referral(review) {
  const { by, at, question } = review.view.referral ?? {};
  const withdraw = button("Withdraw the referral", () => review.send("DELETE", "/referral"), ".link");
  return by && notice("Referred to a pathologist", [`by ${by} on ${moment(at)}. `, question], withdraw);
}

function latePhotos(review) {
  const { late_photos: late, late_findings } = review.view;
  const keep = button("Keep the report as it is", () => review.send("DELETE", "/amendment"), ".link");
  return (
    late > 0 &&
    notice(
      `${count(late, "photo")} arrived after signing.`,
      ["The signed report is unchanged.", late_findings.map(({ text }) => h("span.line.problem", text))],
      button("Amend to take them in", () => review.send("POST", "/amendment"), ".link"),
      !review.busy && keep,
    )
  );
}

function heldPhotos({ uploads }) {
  return (
    uploads.held.length > 0 &&
    notice(
      `${count(uploads.held.length, "photo")} not added.`,
      uploads.reason,
      button("Try again", () => uploads.add(uploads.release()), ".link"),
      button("Discard", () => uploads.release(), ".link"),
    )
  );
}

function uncountedPhotos(review, showPhotos) {
  const sentences = setAside(review.view, review.photosNoted);
  const dismiss = () => {
    review.photosNoted = review.view.fields.length;
    review.announce();
  };
  return (
    sentences.length > 0 &&
    !review.locked &&
    notice(
      `${count(sentences.length, "photo")} not counted.`,
      sentences.slice(-3).map((text) => h("span.line", text)),
      button("See photos", showPhotos, ".link"),
      button("Dismiss", dismiss, ".link", { "data-key": "dismiss photos" }),
    )
  );
}
