import { ask, formData, newKey, write } from "../lib/api.js";
import { CountInput } from "../lib/count-input.js";
import { DetailsDraft, detailFields, sameId } from "../lib/details.js";
import { button, fill, form, h, toast } from "../lib/dom.js";
import { acceptDrops, byKind, dropZone, inBatches, photoButtons } from "../lib/files.js";
import { nameIgnored, uploadsOf } from "../lib/uploads.js";
import { count, moment, percent } from "../lib/words.js";
import { startPractice } from "../live/practice.js";

let draft = null; // it outlasts a look at another page

export function newCasePage() {
  if (draft?.begun) draft.remind();
  else draft = new Draft();
  return draft.element;
}

class Draft {
  begun = false;
  #photos = [];
  #upload = null; // the request under way: its `key`, and `stop` to abort it
  #reusedId = null; // a specimen id that the user says has been given to a second tube
  #count = new CountInput();
  #reminder = h("div");
  #chosen = h(".row", { role: "status" });
  #existing = h("div");
  #progress = h("p.muted", { role: "status" });

  constructor() {
    const fields = detailFields();
    this.specimen = new DetailsDraft(fields);
    const take = (files) => this.#take(files);
    const hint =
      "Photos or a video of one film from any microscope camera or phone, or a scanned slide. You can add more later.";
    const live = [
      button("Count live at the microscope", () => this.#start("live")),
      button("Try it without a microscope", startPractice, ".link"),
    ];
    const section = (title, note, ...content) =>
      h("section.card.stack", h("h2", title, note && h("small", note)), content);
    const sections = h(
      ".new-case",
      section(
        "Photos",
        "",
        dropZone("Drop photos or a folder here", hint, photoButtons(take)),
        this.#chosen,
        h(".row", live),
      ),
      section("Specimen", "The two IDs are needed only to sign.", fields, this.#existing),
      section("Blood count", "Optional.", this.#count.element),
    );
    const buttons = [this.#progress, button("Cancel", () => this.#cancel())];
    const content = form("Start the case", () => this.#start(), sections, buttons);
    this.element = acceptDrops(h(".page", h(".page-head", h("h1", "New case")), this.#reminder, content), take);
    for (const type of ["input", "drop", "click"]) content.addEventListener(type, () => (this.begun = true));
    fields.addEventListener("change", () => this.#offerExisting().catch(() => {}));
  }

  remind() {
    const afresh = () => this.element.replaceWith((draft = new Draft()).element);
    const text = h("span.grow", "This is the case that you had begun.");
    fill(this.#reminder, !this.#upload && h(".notice", text, button("Start afresh", afresh, ".link")));
  }

  #take(files) {
    const { photos, counts } = byKind(files);
    this.begun = true;
    this.#count.add(counts, { alongside: photos.length > 0 });
    this.#keep([...this.#photos, ...photos]);
  }

  #keep(photos) {
    this.#photos = photos;
    const size = photos.reduce((sum, file) => sum + file.size, 0) / 1e6;
    const summary = h("strong", `${count(photos.length, "file")} chosen (${size.toFixed(1)} MB)`);
    fill(this.#chosen, photos.length > 0 && [summary, button("Clear", () => this.#keep([]), ".quiet.small")]);
  }

  /** The case that this specimen has already, if any, which is then offered in place of a second one. */
  async #offerExisting() {
    const { specimen_id, patient_id } = this.specimen.details;
    const asks = specimen_id && specimen_id !== this.#reusedId;
    const { cases } = asks ? await ask("/specimens/search", { specimen_id }) : { cases: [] };
    const existing = cases.find((each) => sameId(each.patient_id, patient_id)) ?? cases[0];
    const another = () => {
      this.#reusedId = specimen_id;
      fill(this.#existing);
    };
    const whose = existing?.patient_id ? `, of patient ${existing.patient_id}` : "";
    const offer = existing && [
      h("span", `Specimen ${specimen_id} already has a case${whose}, from ${moment(existing.created_at)}.`),
      h("a", { href: `#/cases/${existing.id}` }, "Look at it"),
      button("This is another tube", another, ".link"),
      button("Add these to it", () => this.#addTo(existing.id), ".small"),
    ];
    fill(this.#existing, offer && h(".notice.offer", offer));
    return existing;
  }

  /** Give an existing case the photos, the count and the details that it lacks. */
  async #addTo(id) {
    const view = await ask(`/cases/${id}/review`);
    const { specimen_id, ...given } = this.specimen.changes;
    const known = { ...view.details, ...view.ids };
    if (known.patient_id && given.patient_id && !sameId(known.patient_id, given.patient_id))
      throw new Error(`That case is patient ${known.patient_id}’s, not ${given.patient_id}’s. Check the tube’s label.`);
    const lacking = Object.entries(given).filter(([name]) => ["", "routine"].includes(known[name] ?? ""));
    const cbc = await this.#count.chosen(this.specimen.details);
    if (view.stage === "signed" && (cbc || lacking.length))
      throw new Error("That case is signed. Amend it first, then come back to New case.");
    const change = (method, part, body) => write(method, `/cases/${id}/${part}?revision=${view.revision}`, body);
    if (lacking.length) await change("PATCH", "details", Object.fromEntries(lacking));
    if (cbc) await change("PUT", "cbc", formData(cbc));
    uploadsOf(id).add(this.#photos);
    if (Object.keys(given).some((name) => name !== "patient_id" && known[name] && known[name] !== given[name]))
      toast("The details that the case had already were kept.");
    this.#finish(id);
  }

  async #start(section = "cases") {
    if (this.#upload) return;
    const { key, stop } = (this.#upload = { key: newKey(), stop: new AbortController() });
    const { details } = this.specimen;
    const sections = this.element.querySelector(".new-case");
    try {
      const { file, ...reading } = (await this.#count.chosen(details)) ?? {};
      if (await this.#offerExisting().catch(() => null)) {
        this.#existing.scrollIntoView({ block: "center" });
        throw new Error("This specimen already has a case. Add these to it, or correct the ID.");
      }
      const [files = []] = inBatches(this.#photos);
      const progress = (share) => fill(this.#progress, `Uploading: ${percent(share)}`);
      const body = formData({ ...details, ...reading, cbc: file, files });
      sections.inert = true; // a change made now would not be sent
      const { id, ignored } = await write("POST", "/cases", body, { key, signal: stop.signal, progress });
      nameIgnored(ignored);
      uploadsOf(id).add(this.#photos.slice(files.length));
      this.#finish(id, section);
    } catch (error) {
      if (!stop.signal.aborted) throw error;
    } finally {
      this.#upload = null;
      sections.inert = false;
      fill(this.#progress);
    }
  }

  #finish(caseId, section = "cases") {
    draft = null;
    if (this.element.isConnected) location.replace(`#/${section}/${caseId}`);
    else toast("The case is in the worklist.");
  }

  async #cancel() {
    const upload = this.#upload;
    if (upload) {
      upload.stop.abort();
      await write("DELETE", `/uploads/${upload.key}`); // its last byte may have arrived already
      toast("The upload was cancelled. No case was made.");
    }
    draft = null;
    location.hash = "#/";
  }
}
