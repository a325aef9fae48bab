// The daily check: today's photos, the verdict, the charts and the record. Turnaround times follow.

import { ask, formData, write } from "../../lib/api.js";
import { button, field, fill, form, h, table } from "../../lib/dom.js";
import { acceptDrops, cameraButton, dropZone, fileButton } from "../../lib/files.js";
import { badge, count, moment, number } from "../../lib/words.js";
import { card, chart } from "./parts.js";

const STATES = { pass: ["none", "Pass"], warn: ["review", "Warning"], fail: ["urgent", "Fail"] };
const PRIORITIES = { stat: "Stat", routine: "Routine", urgent: "Urgent results" };
const AT_ONCE = 10;

const verdictOf = (check) => badge(...STATES[!check.passed ? "fail" : check.warnings.length ? "warn" : "pass"]);

export async function dailyCheckView({ user }) {
  const element = h(".stack");
  async function load() {
    const [record, measures, months] = await Promise.all(
      [`/daily-checks?limit=${AT_ONCE}`, "/daily-checks/measures", "/turnaround"].map((path) => ask(path)),
    );
    const [latest] = record.checks;
    const charts = measures.filter((each) => each.chart).map((each) => chart(each.chart, `Chart: ${each.name}`));
    const key = "Black is the mean, dashed 2 standard deviations and red 3. An upright line marks a new stain lot.";
    fill(
      element,
      latest && outcome(latest),
      h(".side-by-side", checkForm(latest, user, load), latest && latestValues(latest, measures)),
      charts.length > 0 && card(["Levey-Jennings charts"], h("small", key), h(".charts", charts)),
      latest && recordCard(record),
      turnaroundCard(months),
    );
  }
  await load();
  return element;
}

function outcome(check) {
  const today = new Date(check.at).toDateString() === new Date().toDateString();
  const advice = !check.passed
    ? "Every case that is read says so, until a check passes."
    : !today && "There has been no check today.";
  return h(
    check.passed ? `.notice${today && !check.warnings.length ? ".signed" : ""}` : ".alert",
    { role: "status" },
    h(
      ".stack.tight.verdict",
      h("p", h("strong", `The check of ${moment(check.at)} ${check.passed ? "passed" : "failed"}.`), " ", advice),
      [...check.faults, ...check.warnings].map((line) => h("p", line)),
    ),
  );
}

function photoChoice(title, hint) {
  const files = [];
  const chosen = h(".row");
  const draw = () => {
    const clear = () => {
      files.length = 0;
      draw();
    };
    fill(chosen, files.length > 0 && [h("strong", count(files.length, "photo")), button("Remove", clear, ".link")]);
  };
  const take = (more) => {
    files.push(...more);
    draw();
  };
  const pick = fileButton("Choose photos", take, { multiple: true, "aria-label": title });
  return { files, element: acceptDrops(h("div", dropZone(title, hint, [pick, cameraButton(take), chosen])), take) };
}

function checkForm(latest, user, reload) {
  const control = photoChoice("Control slide", "Three to five fields, each with a whole white cell.");
  const blank = photoChoice("Bare glass", "One photo beside the film, with no cells, under the same light.");
  const submit = async (values) => {
    if (!control.files.length || !blank.files.length)
      throw new Error("Add photos of both the control slide and bare glass.");
    await write("POST", "/daily-checks", formData({ ...values, control: control.files, blank: blank.files }));
    await reload();
    document.getElementById("page").scrollTop = 0;
  };
  const lot = h("input", { name: "stain_lot", required: true, maxlength: 200, value: latest?.stain_lot });
  const cells = h("input", { name: "white_cells", type: "number", min: 1, max: 1000, placeholder: "One in each" });
  const anew = h("input", { type: "checkbox", name: "new_baseline", value: "true" });
  return card(
    "New check",
    form("Run the check", submit, [
      control.element,
      blank.element,
      h(".fields", field("Stain lot", lot), field("White cells in the photos", cells)),
      field("Comment", h("input", { name: "comment", maxlength: 4000, placeholder: "Such as what was put right" })),
      latest && user.admin && h("label", anew, " Start a new baseline: the camera or the control slide is new"),
    ]),
  );
}

function latestValues({ measured, states }, measures) {
  const line = ({ key, name, unit, decimals, limit, mean, sd }) => {
    const text = (value) => (Number(value.toFixed(decimals)) + 0).toFixed(decimals).replace("-", "−");
    return [
      [name, h("small", unit, limit && `; ${limit}`)],
      key in measured ? text(measured[key]) : "Not measured",
      mean === null ? "" : h("span.unbroken", `${text(mean)} ± ${text(sd)}`),
      badge(...STATES[states[key]]),
    ];
  };
  return card("Latest check", table(["Measure", "Value", "Usual", ""], measures.map(line), ".compact"));
}

function recordCard({ total, checks }) {
  const element = h("section.card.stack");
  const line = (check) => [
    verdictOf(check),
    moment(check.at),
    check.user_name,
    [h("span.folded", "Lot "), check.stain_lot],
    [
      check.starts_baseline && h("p", "New baseline."),
      check.comment && h("p.comment", check.comment),
      [...check.faults, ...check.warnings].map((text) => h("p.muted", text)),
    ],
  ];
  const more = async () => {
    checks.push(...(await ask(`/daily-checks?offset=${checks.length}`)).checks);
    draw();
  };
  const draw = () =>
    fill(
      element,
      h("h2", "Record", h("small", count(total, "check"))),
      table(["Result", "When", "By", "Stain lot", "Remarks"], checks.map(line), ".folds.record"),
      checks.length < total && h(".row", button("Show earlier checks", more, ".small")),
    );
  return draw();
}

function duration(minutes) {
  if (minutes === null) return "–";
  const whole = Math.round(minutes);
  if (whole < 60) return whole ? `${whole} min` : "<1 min";
  return whole < 2880 ? `${Math.floor(whole / 60)} h ${whole % 60} min` : `${(whole / 1440).toFixed(1)} d`;
}

function turnaroundCard(months) {
  const line = (each, index) => [
    each.month !== months[index - 1]?.month &&
      new Date(`${each.month}-15`).toLocaleDateString(undefined, { month: "short", year: "numeric" }),
    PRIORITIES[each.priority],
    ...[each.median_minutes, each.p90_minutes, each.longest_minutes].map((value) =>
      h("span.unbroken", duration(value)),
    ),
    number(each.signed),
    number(each.open),
  ];
  const header = ["Month", "Priority", "Median", "90% within", "Longest", "Signed", "Still open"];
  return card(
    "Turnaround",
    h("small", "From a case’s arrival in the workbench to its first signature, over the last twelve months. Urgent results also count under their priority."),
    months.length ? table(header, months.map(line), ".compact") : h("p.muted", "No cases yet."),
  );
}
