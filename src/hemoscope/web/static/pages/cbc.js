import { acknowledgeButton } from "../lib/alerts.js";
import { api, formData } from "../lib/api.js";
import { button, field, formDialog, h, table } from "../lib/dom.js";
import { acceptDrops, dropZone, fileButton } from "../lib/files.js";
import { cbcOptions } from "../lib/forms.js";
import { listing } from "../lib/listing.js";
import { badge, count, moment, number } from "../lib/words.js";

const VALUES = { hb: ["Hb", "g/L"], wbc: ["WBC", "10⁹/L"], plt: ["PLT", "10⁹/L"] };
const SCREENS = { anemia: "Anemia", leukemia: "Fits leukemia", combination: "Anemia, fits leukemia" };

export async function cbcListsPage({ user }) {
  const email = h("input", { type: "email" });
  const options = cbcOptions();
  const problem = h("p.problem", { role: "alert" });
  const take = async ([file]) => {
    const body = formData({ file, clinician_email: email.value, cbc_options: options.querySelector("input").value });
    try {
      location.hash = `#/cbc/${(await api("POST", "/cbc-lists", body)).id}`;
    } catch (error) {
      problem.textContent = error.message;
      options.open ||= error.message.includes("--");
    }
  };
  const line = ({ id, name, created_at, summary, open_alerts }) => [
    h("a", { href: `#/cbc/${id}` }, name),
    moment(created_at),
    number(summary.samples),
    h(".row", levelCounts(summary)),
    open_alerts ? h("strong", `${number(open_alerts)} to acknowledge`) : "",
  ];
  const lists = await api("GET", "/cbc-lists");
  const hint = "CSV, Excel, HL7, ASTM or FHIR. You get a list of the samples that need a film or a phone call.";
  const page = h(
    ".page",
    h(".page-head", h("h1", "CBC lists")),
    h(
      ".card.stack",
      dropZone("Drop a day’s CBC file here", hint, fileButton("Choose a CBC file", take)),
      problem,
      options,
      user.sends.mail && h(".fields", field("If any sample is urgent, e-mail", email)),
    ),
    lists.length > 0 && h(".card.flush", table(["File", "Received", "Samples", "Results", ""], lists.map(line))),
  );
  return acceptDrops(page, take);
}

export async function cbcListPage({ id, signal }) {
  const title = h("h1");
  const list = listing({
    signal,
    placeholder: "Search by sample or patient",
    fetchPage: (search) => api("POST", `/cbc-lists/${id}/search`, search),
    draw: ({ name, summary, samples }) => {
      title.textContent = name;
      const header = [
        "Level",
        "Sample",
        ...Object.values(VALUES).map(([name, unit]) => [name, h("small", unit)]),
        "Findings",
        "",
      ];
      return [
        h(".row", h("strong", count(summary.samples, "sample")), levelCounts(summary)),
        summary.notes.map((note) => h("small", note)),
        h(
          ".card.flush",
          table(
            header,
            samples.map((sample) => sampleLine(id, sample, () => list.load())),
            ".worklist",
          ),
        ),
      ];
    },
  });
  await list.load();
  const remove = () =>
    formDialog(
      "Delete this list?",
      "Delete",
      h("p", "Its samples and alerts go for good. Cases started from it stay."),
      async () => {
        await api("DELETE", `/cbc-lists/${id}`);
        location.hash = "#/cbc";
      },
    );
  return h(".page", h(".page-head", title, list.search, button("Delete list", remove, ".quiet")), list.element);
}

function levelCounts({ levels }) {
  const words = { urgent: "urgent", review: "to review", insufficient: "not screened", none: "with nothing flagged" };
  return Object.entries(words).map(
    ([level, text]) => levels[level] > 0 && badge(level, `${number(levels[level])} ${text}`),
  );
}

function sampleLine(listId, sample, reload) {
  const startCase = async () => {
    location.hash = `#/cases/${(await api("POST", `/cbc-lists/${listId}/samples/${sample.row}/case`)).id}`;
  };
  const texts = sample.findings.map((each) => each.text);
  const leading = Math.max(1, sample.findings.filter((each) => each.level === "urgent").length);
  const others = texts.slice(leading);
  const rest = [...others.map((text) => h("p", text)), ...sample.caveats.map((text) => h("small", text))];
  const more = h("details.options", h("summary", others.length ? count(others.length, "more finding") : "Notes"), rest);
  const seen = sample.acknowledged_by;
  return h(
    "tr",
    h(
      "td",
      sample.level === "insufficient" ? badge(sample.level, "Not screened") : badge(sample.level),
      h("small", SCREENS[sample.screen]),
    ),
    h("td", h("strong", sample.id ?? `Row ${sample.row}`), sample.patient_id && h("small", sample.patient_id)),
    Object.keys(VALUES).map((name) =>
      h("td", name in sample.values ? number(+sample.values[name].toPrecision(3)) : "–"),
    ),
    h(
      "td.wide",
      texts.slice(0, leading).map((text) => h("p", text)),
      sample.problems.map((text) => h("small.problem", text)),
      rest.length > 0 && more,
    ),
    h(
      "td",
      h(
        ".stack.tight",
        sample.alert && (seen ? h("small", `Acknowledged by ${seen}`) : acknowledgeButton(sample.alert, reload)),
        button("Add a film", startCase, ".small", { "data-key": `film ${sample.row}` }),
      ),
    ),
  );
}
