// Signing. The signature is for what this dialog shows, and is refused if the case has moved on.

import { DetailsDraft, idFields } from "../lib/details.js";
import { field, fill, formDialog, h, toast } from "../lib/dom.js";
import { badge, count } from "../lib/words.js";
import { exportReport, senderFor } from "./dialogs.js";

export function signCase(review) {
  const { version, versions, unsignable, details } = review.view;
  const asksForIds = !details.specimen_id || !details.patient_id;
  if (unsignable && !asksForIds) return toast(unsignable, "error");
  const report = h(".stack.signed-for", { tabindex: -1, autofocus: !asksForIds }); // so that it opens at its top
  const ids = h(".fields", idFields({ required: true }));
  const draft = new DetailsDraft(ids);
  const send = senderFor(review, (view) => {
    fill(report, whatIsSigned(view));
    draft.rebase(view.ids);
  });
  const content = [
    report,
    ids,
    version > 0 && field("Reason for the amendment", h("input", { name: "reason", required: true, maxlength: 200 })),
    field(
      "Comment for the report (optional)",
      h("textarea", { name: "comment", rows: 2, maxlength: 4000 }, versions.at(-1)?.comment),
    ),
    h("small", "Signing freezes this version. A later change becomes a visible amendment."),
  ];
  const sign = async ({ comment, reason }, signal) => {
    const unsaved = Object.entries(draft.details).filter(([name, value]) => value !== review.view.details[name]);
    if (unsaved.length) await send("PATCH", "/details", Object.fromEntries(unsaved), signal);
    await send("POST", "/signatures", { comment, reason }, signal);
    setTimeout(() => exportReport(review));
  };
  formDialog(version ? "Sign the amendment" : "Sign the report", `Sign as ${review.user.name}`, content, sign);
}

function whatIsSigned({ level, differential, findings, galleries }) {
  const reported = findings.filter((each) => each.decision !== "dismissed");
  const whiteCells = galleries.filter((each) => each.tab === "white").flatMap((each) => each.cells);
  const doubtful = whiteCells.filter((cell) => cell.doubtful).length;
  return [
    h(".row", badge(level), h("span", `${count(differential.total, "white cell")} counted`)),
    reported.length > 0 &&
      h(
        "ul",
        reported.map((each) => h("li", each.text)),
      ),
    doubtful > 0 && h(".notice", `${count(doubtful, "doubtful white cell")} not yet confirmed or relabeled.`),
  ];
}
