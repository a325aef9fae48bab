// Signing. The signature is for what this dialog shows, and is refused if the case has moved on.

import { DetailsDraft, idFields } from "../lib/details.js";
import { field, fill, formDialog, h, toast } from "../lib/dom.js";
import { badge, count } from "../lib/words.js";
import { commentField, saveComment } from "../report/comment.js";
import { sheet } from "../report/sheet.js";
import { shortCount } from "../report/short-count.js";
import { suspects } from "../report/suspects.js";
import { exportReport, senderFor } from "./dialogs.js";

export function signCase(review, { refer = false } = {}) {
  const { version, unsignable, details, referral } = review.view;
  const asksForIds = !details.specimen_id || !details.patient_id;
  if (unsignable && !asksForIds) return toast(unsignable, "error");
  const report = h(".stack.signed-for", { tabindex: -1, autofocus: true });
  const ids = h(".fields", idFields({ required: true }));
  const draft = new DetailsDraft(ids);
  const correct = async (correction) => {
    await send("POST", "/corrections", correction);
    show(review.view);
  };
  const look = (...place) => {
    opened.close();
    review.look(...place);
  };
  const show = (view) => {
    fill(report, suspects(view, review.thumbnails, correct, look), whatIsSigned(view, correct));
    draft.rebase(view.ids);
  };
  const send = senderFor(review, show);

  const tick = (name, text, checked) => h("label.tick", h("input", { type: "checkbox", name, checked }), text);
  const line = (name, attributes) => h("input", { name, maxlength: 200, ...attributes });
  const signing = h(
    "fieldset.stack",
    version > 0 && field("Reason for the amendment", line("reason", { required: true })),
    tick("evidence_page", "Add a second page, with the evidence", review.laboratory.report.evidence_page),
    h("small", "Signing freezes this version. A later change becomes a visible amendment."),
  );
  const referring = h(
    "fieldset.stack",
    field("Question for the pathologist (optional)", line("question")),
    h("small", "The report stays preliminary until the pathologist signs it. It then bears both names."),
  );
  const referTick = tick("refer", "Refer to a pathologist for a second signature", refer);
  const content = [report, ids, commentField(review), !referral && referTick, signing, referring];

  // An id can bring an order, an age or a history with it.
  const saveIds = async (given, signal) => {
    const results = ({ report }) => JSON.stringify([report?.statements, report?.sections]);
    const shown = results(review.view);
    await send("PATCH", "/details", given, signal);
    if (results(review.view) === shown) return;
    show(review.view);
    throw new Error("With these ids the report has changed. Check it, then sign again.");
  };
  const sign = async ({ comment, reason, evidence_page, question, refer }, signal) => {
    const unsaved = Object.entries(draft.details).filter(([name, value]) => value !== review.view.details[name]);
    if (unsaved.length) await saveIds(Object.fromEntries(unsaved), signal);
    await saveComment(review, send, comment, signal);
    if (refer) return send("POST", "/referral", { question }, signal);
    await send("POST", "/signatures", { reason, evidence_page: Boolean(evidence_page) }, signal);
    setTimeout(() => exportReport(review));
  };
  const title = referral ? "Give the second signature" : version ? "Sign the amendment" : "Sign the report";
  const opened = formDialog(title, "Sign", content, sign, ".wide.signing");
  const choose = () => {
    const { checked } = referTick.firstChild;
    Object.assign(signing, { hidden: checked, disabled: checked });
    Object.assign(referring, { hidden: !checked, disabled: !checked });
    fill(opened.querySelector("[type=submit]"), `${checked ? "Refer" : "Sign"} as ${review.user.name}`);
  };
  referTick.addEventListener("change", choose);
  choose();
  opened.scrollTop = 0;
}

function whatIsSigned(view, correct) {
  const { level, differential, galleries, report } = view;
  const whiteCells = galleries.filter((each) => each.tab === "white").flatMap((each) => each.cells);
  const doubtful = whiteCells.filter((cell) => cell.doubtful).length;
  return [
    h(".row", badge(level), h("span", `${count(differential.total, "white cell")} counted`)),
    doubtful > 0 && h(".notice", `${count(doubtful, "doubtful white cell")} not yet confirmed or relabeled.`),
    shortCount(view, (results) => correct({ action: "enter", ...results })),
    report && h(".card", sheet(report, { brief: true })),
  ];
}
