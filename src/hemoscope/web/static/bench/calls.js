// The call log, a month at a time.

import { ask, download } from "../lib/api.js";
import { attempt, button, fill, h, table } from "../lib/dom.js";
import { count, shortMoment } from "../lib/words.js";

const MONTHS_OFFERED = 120;

export async function callsPage({ visit }) {
  const now = new Date();
  const option = (_, back) => {
    const first = new Date(now.getFullYear(), now.getMonth() - back);
    const value = `${first.getFullYear()}-${String(first.getMonth() + 1).padStart(2, "0")}`;
    const name = first.toLocaleDateString(undefined, { month: "long", year: "numeric" });
    return h("option", { value, selected: value === visit.month }, name);
  };
  const options = Array.from({ length: MONTHS_OFFERED }, option);
  const month = h("select", { "aria-label": "Month", onchange: () => attempt(draw) }, options);
  const content = h(".stack");

  async function draw() {
    const wanted = (visit.month = month.value);
    const calls = await ask(`/calls/${wanted}`);
    if (wanted !== month.value) return;
    const header = ["When", "Specimen", "Result", "By", "Told", "Read back"];
    fill(
      content,
      calls.length
        ? h(".card.flush", table(header, calls.reverse().map(callLine), ".worklist.folds"))
        : h(".card.empty", h("h2", "No urgent result was acknowledged in this month.")),
    );
  }

  await draw();
  const save = button("Export as CSV", () => download(`/calls/${month.value}/csv`));
  return h(".page", h(".page-head", h("h1", "Call log"), month, save), content);
}

function callLine(call) {
  const { called_at, minutes_to_call, specimen_id, patient_id, result, called_by, told, read_back } = call;
  const named = (label, text) => [h("span.folded", `${label} `), text];
  return h(
    "tr",
    h("td", shortMoment(called_at), h("small", `after ${count(minutes_to_call, "minute")}`)),
    h("td.id", h("strong", specimen_id), h("small", patient_id)),
    h(
      "td.wide",
      result || h("span.muted", "The specimen was deleted."),
      call.taken_back_by && h("small.problem", `Taken back by ${call.taken_back_by}.`),
    ),
    h("td.id", h("span", named("By", called_by))),
    h("td.id", told ? h("span", named("to", told)) : h("span.muted", "Not recorded")),
    h("td", read_back !== null && named("Read back:", read_back ? "Yes" : "No")),
  );
}
