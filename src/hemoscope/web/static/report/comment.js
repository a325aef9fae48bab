// The report's comment, with the lab's stock comments to build it from.

import { senderFor } from "../case/dialogs.js";
import { field, formDialog, h } from "../lib/dom.js";

export function commentField({ view, laboratory }) {
  const text = h("textarea", { name: "comment", rows: 3, maxlength: 4000, dir: "auto" });
  text.value = view.entries.comment ?? view.versions.at(-1)?.comment ?? "";
  const add = ({ target }) => {
    text.value = [text.value.trim(), laboratory.stock_comments[target.value]].filter(Boolean).join("\n");
    target.value = "";
    text.focus();
  };
  const stock = h(
    "select",
    { "aria-label": "Stock phrases", onchange: add },
    h("option", { value: "" }, "Add a stock comment…"),
    laboratory.stock_comments.map((each, value) => h("option", { value }, each)),
  );
  return h(
    ".stack.tight",
    field("Comment for the report (optional)", text),
    laboratory.stock_comments.length > 0 && stock,
  );
}

/** `send` is a dialog's way of sending. An unchanged comment is no correction. */
export async function saveComment({ view }, send, comment, signal) {
  if (comment.trim().replaceAll("\r\n", "\n") !== (view.entries.comment ?? ""))
    await send("POST", "/corrections", { action: "enter", comment: comment.replaceAll("\r\n", "\n") }, signal);
}

export function editComment(review) {
  const send = senderFor(review, () => {});
  formDialog("Comment", "Save", commentField(review), ({ comment }, signal) =>
    saveComment(review, send, comment, signal),
  );
}
