// The live page of the bench: what needs a call, a rerun or a film, and what is done.

import { acknowledged } from "../lib/alerts.js";
import { ask, write } from "../lib/api.js";
import { attempt, button, fill, h, switcher, table, toast } from "../lib/dom.js";
import { isTyping } from "../lib/gestures.js";
import { listing } from "../lib/listing.js";
import { inPageWords } from "../lib/reading-options.js";
import { VALUES, sampleName, valueText } from "../lib/samples.js";
import { number, shortMoment, statBadge } from "../lib/words.js";
import { LIS_STATES, linkNotices } from "../links/notices.js";
import { callButton, offerFilm, openFilm, scan, showSample } from "./sample.js";

const TASKS = { call: "Call", rerun: "Rerun", film: "Film", look: "Look", done: "Done" };
const COLUMNS = ["hb", "wbc", "plt"];
const AIMING_MS = 1200;

export async function todayPage({ signal, visit }) {
  visit.task ??= "all";
  const [notices, filters] = [h("section.alerts"), h("div")];
  let movedAt = -Infinity;
  const reload = () => list.load();
  const choose = (next) => {
    visit.task = next;
    return list.load(0);
  };
  const list = listing({
    signal,
    visit,
    placeholder: "Scan a tube, or search",
    pauseMs: 1000,
    // A sample that arrives must not slide another patient's button under the pointer.
    holding: () => performance.now() - movedAt < AIMING_MS,
    fetchPage: async (search) => {
      const task = search.query ? "all" : visit.task;
      const asked = { ...search, task: task === "all" ? null : task };
      const [page, standing] = await Promise.all([ask("/today", asked), ask("/links")]);
      return { ...page, standing, task };
    },
    draw: ({ samples, counts, standing, task }, query) => {
      const tile = ([key, text]) => [key, [h("strong", number(counts[key])), text]];
      const choices = { all: "All", ...Object.fromEntries(Object.entries(TASKS).map(tile)) };
      fill(notices, linkNotices(standing, reload));
      fill(filters, !query && switcher("Samples shown", choices, task, choose, ".task-tiles"));
      filters.classList.toggle("calls-waiting", counts.call > 0);
      const header = ["To do", "Sample", "Ward, time", ...COLUMNS.map(valueHeader), "Why", ""];
      const lines = samples.map((sample) => sampleLine(sample, reload));
      return lines.length
        ? h(".card.flush", table(header, lines, ".worklist.tubes.today.folds"))
        : nothing(query, task, standing);
    },
  });

  async function enter() {
    const barcode = list.search.value.trim();
    if (!barcode) return;
    if (await scan(barcode, reload)) {
      list.search.value = "";
      return list.load(0);
    }
    if ((await ask("/today", { query: barcode, limit: 1 })).total) toast("Choose among the samples that match.");
    else offerFilm(barcode);
  }

  // A scanner types wherever the keyboard is, and the next tube may be scanned while the last is still shown.
  function takeKeys(event) {
    const printable = event.key.length === 1 && event.key !== " " && !(event.ctrlKey || event.metaKey || event.altKey);
    if (!printable || isTyping(event) || document.querySelector("dialog[open] form")) return;
    document.querySelector("dialog[open]")?.close();
    list.search.focus();
    list.search.select();
  }

  list.search.addEventListener("keydown", ({ key }) => key === "Enter" && attempt(enter));
  list.element.addEventListener("pointermove", () => (movedAt = performance.now()));
  addEventListener("keydown", takeKeys, { signal });
  await list.load();
  const others = [h("a.button", { href: "#/calls" }, "Call log"), h("a.button", { href: "#/inbox" }, "Inbox")];
  return h(".page", h(".page-head", h("h1", "Today’s samples"), list.search, others), notices, filters, list.element);
}

const valueHeader = (key) => [VALUES[key][0], h("small", VALUES[key][1])];

function sampleLine(sample, reload) {
  const { tasks, stat, run, patient_id, patient_name, ward, received_at, collected_at } = sample;
  const who = [patient_id !== sample.id && patient_id, patient_name].map((text) => text && h("small", text));
  const value = (key) => h("td.value", h("span.folded", `${VALUES[key][0]} `), valueText(sample, key));
  const name = button(sampleName(sample), () => showSample(sample, reload), ".link", { "data-key": `show ${run}` });
  const chips = tasks.map((task) => h(`span.badge.task-${task}`, TASKS[task]));
  return h(
    `tr${tasks[0] === "done" ? ".finished" : ""}`,
    h("td", h(".row", chips, tasks[0] !== "done" && statBadge(stat && "stat"))),
    h("td.id", name, who),
    h("td.id", h("span", ward), h("small", shortMoment(collected_at ?? received_at))),
    COLUMNS.map(value),
    h("td.wide", why(sample)),
    h("td.ends", h(".row", actions(sample, reload))),
  );
}

function why(sample) {
  const { tasks, level, advice, headline, result, findings, problems, runs, withdrawn, alert_text } = sample;
  const lis = sample.case?.lis?.state;
  const explained = Object.values(sample.explained)[0];
  const words = headline || (findings[0]?.headline ?? result);
  return [
    withdrawn
      ? h("p", "The analyzer withdrew this result.")
      : [tasks[0] !== "done" && advice && h("p", h("strong", advice)), h("p", words)],
    tasks.includes("call") && level !== "urgent" && h("small.problem", alert_text),
    runs > 1 && h("small", `The latest of ${runs} runs.`),
    explained && h("small", explained),
    problems.map((text) => h("small.problem", inPageWords(text))),
    lis in LIS_STATES && h(lis === "rejected" ? "small.problem" : "small", `${LIS_STATES[lis]}.`),
  ];
}

function actions(sample, reload) {
  const { tasks, run, alert, acknowledged_by, done_by } = sample;
  const mark = (method) => () => write(method, `/runs/${run}/done`).then(reload);
  const keyed = (text, action, style) => button(text, action, style, { "data-key": `${text} ${run}` });
  const stage = sample.case?.stage === "signed" ? "Film signed" : "Film open";
  return [
    alert && (acknowledged_by ? acknowledged(alert, acknowledged_by, reload) : callButton(sample, reload)),
    sample.case
      ? h("a.film", { href: `#/cases/${sample.case.id}` }, stage)
      : tasks.includes("film") && keyed("Start film", () => openFilm(sample), ".small"),
    done_by
      ? h(".acknowledged", keyed("Undo", mark("DELETE"), ".link"), h("span", `✓ Done by ${done_by}`))
      : tasks.some((task) => task !== "call" && task !== "done") && keyed("Done", mark("PUT"), ".small"),
  ];
}

function nothing(query, task, { links }) {
  if (query) return h(".card.empty", h("h2", "No sample of today matches. Press Enter to look further."));
  if (task !== "all") return h(".card.empty", h("h2", "There is none."));
  const hint = links.some((each) => each.address)
    ? ["Samples appear here as analyzers send them. To try it, run ", h("code", "hemoscope simulate"), "."]
    : ["Start the server with ", h("code", "--mllp-port 2575"), " to take results from an analyzer, or upload a list."];
  return h(".card.empty", h("h2", "No sample in the last 24 hours."), h("p", hint));
}
