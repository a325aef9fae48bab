// A case's blood count, from files or typed in. All that was given stays in view, so none of it is passed over.

import { ask, formData } from "./api.js";
import { sameId } from "./details.js";
import { button, field, fill, h } from "./dom.js";
import { acceptDrops, fileButton } from "./files.js";
import { readingOptions } from "./reading-options.js";
import { mainValues, sampleName } from "./samples.js";
import { typedCount } from "./typed-count.js";
import { count, moment } from "./words.js";

export class CountInput {
  #files = []; // each has its `file`, and once read its `rows` or a `problem`
  #reading = Promise.resolve();
  #options = readingOptions(() => this.#read(this.#files));
  #typed = typedCount();
  #listed = h(".stack.tight", { role: "status" });
  #choice = h("select");
  #chooser = field(
    "Which sample is this case’s?",
    this.#choice,
    "The others are not kept. To screen them all, use CBC lists.",
  );

  constructor() {
    const take = (files) => this.add(files);
    const type = button("Type it in", () => {
      [type.hidden, this.#typed.element.hidden] = [true, false];
      this.#typed.element.querySelector("input").focus();
    });
    this.#typed.element.hidden = true;
    const hint = h("small", "CSV, Excel, HL7, ASTM or FHIR, as the analyzer saved it.");
    const ways = h(".row", fileButton("Choose a CBC file", take, { multiple: true }), type, hint);
    const parts = [ways, this.#listed, this.#chooser, this.#typed.element, this.#options.element];
    this.element = acceptDrops(h(".stack.count-input", parts), take);
    this.#draw();
  }

  /** A file that only came along with photos may be no count at all: then it is named, and holds nothing up. */
  add(files, { alongside = false } = {}) {
    const added = files.map((file) => ({ file, alongside }));
    this.#files.push(...added);
    this.#read(added);
  }

  /** The `file`, `cbc_options` and `cbc_row` to send, or null. Rejects unless it is clear which count is meant. */
  async chosen({ specimen_id, patient_id }) {
    await this.#reading;
    const unread = this.#files.find((each) => each.problem && !each.alongside);
    if (unread) throw new Error(`${unread.file.name} cannot be read as a blood count. Mend that, or remove it.`);
    const [samples, typed] = [this.#samples, this.#typed.file()];
    if (typed && samples.length) throw new Error("There is both a CBC file and a typed count. Remove one of them.");
    if (!samples.length) return typed && { file: typed };
    const picked = samples.length === 1 ? samples[0] : samples[this.#choice.value];
    const fitting = picked ? [picked] : withIds(samples, specimen_id, patient_id);
    if (fitting.length !== 1) {
      this.#choice.focus();
      throw new Error(`The CBC has ${count(samples.length, "sample")}. Choose the one that is this case’s.`);
    }
    return { file: fitting[0].file, cbc_options: this.#options.text(), cbc_row: fitting[0].sample.row };
  }

  get #samples() {
    return this.#files.flatMap(({ file, rows = [] }) => rows.map((sample) => ({ file, sample })));
  }

  #read(entries) {
    for (const entry of entries) {
      Object.assign(entry, { rows: undefined, problem: undefined });
      this.#reading = this.#reading.then(async () => {
        try {
          const { rows } = await ask("/cbc", formData({ file: entry.file, cbc_options: this.#options.text() }));
          Object.assign(entry, { rows, problem: rows.length ? undefined : "It holds no patient’s blood count." });
        } catch (error) {
          entry.problem = this.#options.explain(error);
          entry.alongside &&= error.status === 422;
        }
        this.#draw();
      });
    }
    this.#draw();
  }

  #draw() {
    const samples = this.#samples;
    const before = this.#choice.value && this.#choice.selectedOptions[0].text;
    const option = ({ file, sample }, value) => {
      const text = `${described(sample)} (${this.#files.length > 1 ? `${file.name}, ` : ""}row ${sample.row})`;
      return h("option", { value, selected: text === before }, text);
    };
    fill(this.#choice, h("option", { value: "" }, "The one with this case’s ID"), samples.map(option));
    fill(
      this.#listed,
      this.#files.map((each) => this.#line(each)),
    );
    this.#chooser.hidden = samples.length < 2;
    this.#options.element.hidden = !this.#files.length;
  }

  #line(entry) {
    const { file, rows, problem } = entry;
    const remove = () => {
      this.#files = this.#files.filter((each) => each !== entry);
      this.#draw();
    };
    const urgent = rows?.filter((sample) => sample.level === "urgent").length;
    const several = rows && `${count(rows.length, "sample")}${urgent ? `, ${urgent} urgent` : ""}`;
    return h(
      ".given",
      h(
        ".row",
        h("strong", file.name),
        button("Remove", remove, ".link"),
        problem && button("Read again", () => this.#read([entry]), ".link"),
      ),
      problem
        ? h("small.problem", `Not used. ${problem}`)
        : h("small", rows?.length === 1 ? described(rows[0]) : (several ?? "Reading…")),
    );
  }
}

function described(sample) {
  const { patient_id, collected_at } = sample;
  const values = mainValues(sample).map(({ name, text }) => `${name} ${text}`);
  return [sampleName(sample), patient_id, collected_at && moment(collected_at), values.join(", ")]
    .filter(Boolean)
    .join(" · ");
}

/** Many analyzers have one id field, and labs fill it with either id. */
function withIds(samples, specimenId, patientId) {
  const ofSpecimen = samples.filter(({ sample }) => sameId(sample.id, specimenId));
  if (ofSpecimen.length) return ofSpecimen;
  return samples.filter(({ sample }) => sameId(sample.id, patientId) || sameId(sample.patient_id, patientId));
}
