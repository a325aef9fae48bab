// One tube in full, and the ways from a barcode to a tube or its film.

import { clashNotice, conditions, earlierCounts } from "../history/patient.js";
import { acknowledgeButton } from "../lib/alerts.js";
import { ask, formData, write } from "../lib/api.js";
import { button, dialog, fill, formDialog, h } from "../lib/dom.js";
import { inPageWords } from "../lib/reading-options.js";
import { mainValues, sampleName } from "../lib/samples.js";
import { badge, moment } from "../lib/words.js";

const openCase = ({ id }) => (location.hash = `#/cases/${id}`);

export const callButton = (sample, then) =>
  acknowledgeButton({ id: sample.alert, title: sampleName(sample), text: sample.alert_text }, then);

export async function openFilm(sample) {
  openCase(sample.case ?? (await write("POST", `/cbc-lists/${sample.list_id}/samples/${sample.row}/case`)));
}

/** Says whether the barcode named one tube. One that needs a call first is shown, so that the call is not missed. */
export async function scan(barcode, reload) {
  const { samples, cases } = await ask("/today/scan", { barcode });
  const [sample, older] = samples;
  const ambiguous = older && Date.parse(sample.received_at) - Date.parse(older.received_at) < 12 * 3_600_000;
  if (ambiguous || !(sample || cases.length)) return false;
  if (!sample) openCase(cases.at(-1));
  else if (sample.case || sample.tasks[0] === "film") await openFilm(sample);
  else await showSample(sample, reload);
  return true;
}

export function offerFilm(barcode) {
  const text = h("p", "No count or case has this id yet. A count that arrives later joins the film by itself.");
  formDialog(`Start a film for ${barcode}?`, "Start its film", text, async (_, signal) =>
    openCase(await write("POST", "/cases", formData({ specimen_id: barcode }), { signal })),
  );
}

/** `reload()` resolves once the page's own list is up to date. */
export async function showSample(sample, reload) {
  const content = h(".stack", { tabindex: -1, autofocus: true });
  const draw = async () => {
    const history = await ask(`/specimens/${sample.specimen}/history`);
    const changed = async () => {
      const { samples } = await ask("/today", { query: sample.id ?? "", limit: 200 });
      sample = samples.find((each) => each.specimen === sample.specimen) ?? sample;
      await Promise.all([draw(), reload()]);
    };
    const section = (part) => part && h("section.stack.tight.ruled", part);
    fill(
      content,
      clashNotice(history),
      about(sample, changed),
      section(earlierCounts(history)),
      section(conditions(history, changed)),
    );
  };
  await draw();
  dialog(sampleName(sample), () => content, ".wide").scrollTop = 0;
}

function about(sample, changed) {
  const { patient_name, patient_id, sex, born, ward, collected_at, findings, flags, problems, caveats } = sample;
  const who = [patient_name, patient_id, sex, born && `born ${born}`, ward, collected_at && moment(collected_at)];
  const value = ({ name, text, unit }) => h("div", h("small", name), h("strong", text), h("small", unit));
  const film = button(sample.case ? "Open its film" : "Start its film", () => openFilm(sample), ".small");
  const calling = sample.tasks.includes("call");
  return [
    h("p.muted", who.filter(Boolean).join(" · ")),
    calling && h(".alert", h("p.grow", h("strong", "Nobody has phoned this result yet.")), callButton(sample, changed)),
    sample.withdrawn && h("p.problem", "The analyzer has withdrawn this result."),
    h(".row.spread", h(".cbc-values", mainValues(sample).map(value)), film),
    findings.map(({ level, text }) => (level === "none" ? h("small", text) : h("p", badge(level), " ", text))),
    !findings.length && h("p", badge("none")),
    flags.length > 0 && h("small", `Analyzer’s flags: ${flags.join(", ")}`),
    problems.map((text) => h("small.problem", inPageWords(text))),
    caveats.map((text) => h("small", inPageWords(text))),
  ];
}
