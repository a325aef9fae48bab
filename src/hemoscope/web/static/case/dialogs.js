// Editing a case's details and CBC, signing it, exporting it and deleting it.

import { api, download, formData } from "../lib/api.js";
import { button, dialog, field, formDialog, h, table, toast } from "../lib/dom.js";
import { cbcInput, detailFields, detailsFrom } from "../lib/forms.js";
import { badge, count, moment } from "../lib/words.js";

const FORMATS = { pdf: "PDF", fhir: "FHIR", hl7: "HL7", json: "JSON" };

export function editDetails(review, user) {
  const { details, ids, revision, version } = review.view;
  const remove =
    (user.admin || !version) &&
    h(
      "p",
      button("Delete this case…", () => deleteCase(review), ".link.destructive"),
    );
  const save = (values) => review.send("PUT", "/details", detailsFrom(values), revision);
  formDialog("Case details", "Save", [detailFields({ ...details, ...ids }), remove], save, ".wide");
}

export function editCbc(review) {
  const { revision, cbc: current } = review.view;
  const cbc = cbcInput();
  const remove = async () => {
    await review.send("DELETE", "/cbc", undefined, revision);
    opened.close();
  };
  const save = ({ cbc_options }) => {
    if (!cbc.file()) throw new Error("Choose a file, or type at least one value.");
    return review.send("PUT", "/cbc", formData({ file: cbc.file(), cbc_options }), revision);
  };
  const content = [cbc.element, current && h("p", button("Remove the present CBC", remove, ".link.destructive"))];
  const opened = formDialog(current ? "Replace the CBC" : "Add a CBC", "Save", content, save, ".wide");
}

export function signCase(review, user) {
  const { view } = review;
  let { revision, details } = view;
  const reported = view.findings.filter((each) => each.decision !== "dismissed");
  const doubtful = view.galleries
    .filter((each) => each.tab === "white")
    .flatMap((each) => each.cells)
    .filter((cell) => cell.doubtful).length;
  const idField = (label, name) =>
    field(label, h("input", { name, value: view.ids[name], required: true, autocomplete: "off" }));
  const content = [
    h(".row", badge(view.level), h("span", `${count(view.differential.total, "white cell")} counted`)),
    reported.length > 0 &&
      h(
        "ul",
        reported.map((each) => h("li", each.text)),
      ),
    doubtful > 0 && h(".notice", `${count(doubtful, "doubtful white cell")} not yet confirmed or relabeled.`),
    h(".fields", idField("Specimen ID", "specimen_id"), idField("Patient ID", "patient_id")),
    view.version > 0 &&
      field("Reason for the amendment", h("input", { name: "reason", required: true, maxlength: 200 })),
    field(
      "Comment for the report (optional)",
      h("textarea", { name: "comment", rows: 2, maxlength: 4000 }, view.versions.at(-1)?.comment),
    ),
    h("small", "Signing freezes this version. A later change becomes a visible amendment."),
  ];
  formDialog(
    view.version ? "Sign the amendment" : "Sign the report",
    `Sign as ${user.name}`,
    content,
    async (values) => {
      const { specimen_id, patient_id, comment, reason } = values;
      if (specimen_id !== details.specimen_id || patient_id !== details.patient_id) {
        await review.send("PUT", "/details", { ...details, specimen_id, patient_id }, revision);
        ({ details } = review.view);
        if (review.view.revision === revision + 1) revision++; // any further step is one that the signer has not seen
      }
      await review.send("POST", "/signatures", { comment, reason }, revision);
      setTimeout(() => exportReport(review));
    },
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
    ],
    downloads(each.number),
  ];
  const preliminary =
    stage === "signed"
      ? []
      : [[[h("strong", "Preliminary"), h("small", "As it stands now, marked as not signed")], downloads()]];
  const content = (close) => [
    table(["Report", "Download"], [...preliminary, ...versions.toReversed().map(signed)], ".ends-in-buttons"),
    h(".actions", stage === "signed" && h("a.button", { href: "#/" }, "Back to the worklist"), button("Done", close)),
  ];
  dialog(stage === "signed" ? "The signed report" : "Export the report", content);
}

function deleteCase(review) {
  const warning = h("p", "The case, its photos, its signed reports and its history are erased. This cannot be undone.");
  formDialog("Delete this case?", "Delete for good", warning, async () => {
    await api("DELETE", review.path);
    location.hash = "#/";
    toast("The case was deleted.");
  });
}
