// The laboratory's letterhead, units, stock comments and pathologists, in Settings.

import { ask, formData, write } from "../lib/api.js";
import { attempt, button, field, formDialog, h } from "../lib/dom.js";
import { fileButton } from "../lib/files.js";
import { count } from "../lib/words.js";

const CHOICES = {
  hemoglobin_unit: ["Hemoglobin in", { "g/L": "g/L", "g/dL": "g/dL" }],
  count_unit: ["Counts in", { "10^9/L": "10⁹/L", "10^3/uL": "10³/µL" }],
  paper: ["Paper", { A4: "A4", letter: "US Letter" }],
};

export async function laboratoryCard(reload, user) {
  const settings = await ask("/laboratory");
  const { report, logo, stock_comments, pathologists } = settings;
  const setLogo = ([file]) => attempt(() => write("PUT", "/laboratory/logo", formData({ file })).then(reload));
  const facts = [
    ...Object.entries(CHOICES).map(([name, [, words]]) => words[report[name]]),
    report.time_zone ? `${report.time_zone} time` : "the server’s time",
    count(stock_comments.length, "stock comment"),
  ];
  return [
    h(".row.spread", h("h2", "The laboratory’s reports"), user.admin && button("Edit", () => edit(settings, reload))),
    h(
      ".row",
      logo && h("img.logo", { src: logo, alt: "The logo" }),
      h(".grow", h("strong", report.name || "No letterhead yet"), h("small.comment", report.address)),
    ),
    h("p.muted", facts.join(" · ")),
    h("p.muted", `Second signatures: ${pathologists.join(", ") || "any colleague"}.`),
    user.admin &&
      h(
        ".row",
        fileButton(logo ? "Replace the logo" : "Add a logo", setLogo, { accept: "image/*" }, ".small"),
        logo && button("Remove the logo", () => write("DELETE", "/laboratory/logo").then(reload), ".small"),
      ),
  ];
}

async function edit({ report, stock_comments, pathologists }, reload) {
  const users = (await ask("/users")).filter((each) => !each.disabled).map((each) => each.name);
  const select = (name, label, words) => {
    const option = ([value, text]) => h("option", { value, selected: value === report[name] }, text);
    return field(label, h("select", { name }, Object.entries(words).map(option)));
  };
  const zones = [report.time_zone, "", ...Intl.supportedValuesOf("timeZone")];
  const tick = (name, text, checked) => h("label.tick", h("input", { type: "checkbox", name, checked }), text);
  const content = [
    field("Name of the laboratory", h("input", { name: "name", maxlength: 120, value: report.name })),
    field("Address and telephone", h("textarea", { name: "address", rows: 3, maxlength: 300 }, report.address)),
    h(
      ".fields",
      Object.entries(CHOICES).map(([name, [label, words]]) => select(name, label, words)),
      select("time_zone", "Time zone", Object.fromEntries(zones.map((zone) => [zone, zone || "The server’s"]))),
    ),
    tick("evidence_page", "Add the evidence page to PDFs by default", report.evidence_page),
    field("Stock comments", h("textarea", { name: "stock", rows: 5 }, stock_comments.join("\n")), "One on each line."),
    h(
      "fieldset.ticks",
      h("legend", "Pathologists, who give second signatures"),
      users.map((name, number) => tick(`user${number}`, name, pathologists.includes(name))),
    ),
    h("small", "With none ticked, any colleague may give a second signature."),
  ];
  const save = async (values, signal) => {
    const body = {
      report: Object.fromEntries(Object.keys(report).map((name) => [name, values[name]?.replaceAll("\r", "")])),
      stock_comments: values.stock.split("\n").filter((each) => each.trim()),
      pathologists: users.filter((_, number) => values[`user${number}`]),
    };
    body.report.evidence_page = Boolean(values.evidence_page);
    await write("PUT", "/laboratory", body, { signal });
    await reload();
  };
  formDialog("The laboratory’s reports", "Save", content, save, ".wide");
}
