// Editing a case's details and CBC, exporting it, and taking back an amendment or the whole case.

import { download, formData, write } from "../lib/api.js";
import { CountInput } from "../lib/count-input.js";
import { DetailsDraft, detailFields } from "../lib/details.js";
import { button, dialog, formDialog, h, table, toast } from "../lib/dom.js";
import { moment } from "../lib/words.js";

const FORMATS = { pdf: "PDF", fhir: "FHIR", hl7: "HL7", json: "JSON" };

/**
 * The way in which a dialog sends: against the case as it showed it. A refusal keeps the typing, has `show(view)` bring
 * the rest up to date, and lets the next try through.
 */
export function senderFor(review, show) {
  let { view } = review;
  show(view);
  return async (method, path, body, signal) => {
    try {
      await review.send(method, path, body, { seen: view.revision, signal });
    } catch (error) {
      show((view = review.view));
      throw error;
    }
    if (review.view.revision === view.revision + 1) view = review.view; // any further step is one that it has not shown
  };
}

export function editDetails(review) {
  const fields = detailFields();
  const draft = new DetailsDraft(fields);
  const send = senderFor(review, ({ details, ids }) => draft.rebase({ ...details, ...ids }));
  const remove =
    (review.user.admin || !review.view.version) &&
    h(
      "p",
      button("Delete this case…", () => deleteCase(review), ".link.destructive"),
    );
  formDialog(
    "Case details",
    "Save",
    [fields, remove],
    (_, signal) => send("PATCH", "/details", draft.changes, signal),
    ".wide",
  );
}

export function editCbc(review, files = [], how = {}) {
  const { cbc: current, ids } = review.view;
  const input = new CountInput();
  input.add(files, how);
  const send = senderFor(review, () => {});
  const remove = async () => {
    await send("DELETE", "/cbc");
    opened.close();
  };
  const save = async (_, signal) => {
    const chosen = await input.chosen(ids);
    if (!chosen) throw new Error("Choose a file, or type at least one value.");
    await send("PUT", "/cbc", formData(chosen), signal);
  };
  const content = [input.element, current && h("p", button("Remove the present CBC", remove, ".link.destructive"))];
  const opened = formDialog(current ? "Replace the CBC" : "Add a CBC", "Save", content, save, ".wide");
}

export function cancelAmendment(review) {
  const send = senderFor(review, () => {});
  const warning = h("p", `Every change since version ${review.view.version} is taken back, whoever made it.`);
  formDialog("Cancel the amendment?", "Go back to the signed report", warning, (_, signal) =>
    send("DELETE", "/amendment", undefined, signal),
  );
}

export function exportReport(review) {
  const { stage, versions } = review.view;
  const downloads = (version) => {
    const one = ([format, text], position) => {
      const fetchIt = () => download(`${review.path}/export/${format}${version ? `?version=${version}` : ""}`);
      return button(text, fetchIt, position ? ".small" : ".small.primary");
    };
    return h(".row", Object.entries(FORMATS).map(one));
  };
  const signed = (each) => [
    [
      h(
        "strong",
        each.number > 1 ? `Amended, version ${each.number}` : "Final, version 1",
        each.number < versions.length && " (replaced)",
      ),
      h("small", `${each.signed_by}, ${moment(each.signed_at)}`),
      each.reason && h("small", each.reason),
      each.comment && h("small.comment", `Comment: ${each.comment}`),
    ],
    downloads(each.number),
  ];
  const preliminary =
    stage === "signed"
      ? []
      : [[[h("strong", "Preliminary"), h("small", "As it stands now, marked as not signed")], downloads()]];
  const content = (close) => [
    table(["Report", "Download"], [...preliminary, ...versions.toReversed().map(signed)], ".ends-in-buttons.folds"),
    h(".actions", stage === "signed" && h("a.button", { href: "#/" }, "Back to the worklist"), button("Done", close)),
  ];
  dialog(stage === "signed" ? "The signed report" : "Export the report", content);
}

function deleteCase(review) {
  const warning = h("p", "The case, its photos, its signed reports and its history are erased. This cannot be undone.");
  formDialog("Delete this case?", "Delete for good", warning, async (_, signal) => {
    await write("DELETE", review.path, undefined, { signal });
    location.hash = "#/";
    toast("The case was deleted.");
  });
}
