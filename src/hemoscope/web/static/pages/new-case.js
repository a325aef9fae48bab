import { api, formData } from "../lib/api.js";
import { button, fill, form, h } from "../lib/dom.js";
import { acceptDrops, dropZone, inBatches, photoButtons, withoutLeaving } from "../lib/files.js";
import { cbcInput, detailFields, detailsFrom } from "../lib/forms.js";
import { count, percent } from "../lib/words.js";

export function newCasePage() {
  let files = [];
  const chosen = h(".row", { role: "status" });
  const progress = h("p.muted", { role: "status" });
  const cbc = cbcInput();
  const keep = (next) => {
    files = next;
    const size = files.reduce((sum, file) => sum + file.size, 0) / 1e6;
    const summary = h("strong", `${count(files.length, "file")} chosen (${size.toFixed(1)} MB)`);
    fill(chosen, files.length > 0 && [summary, button("Clear", () => keep([]), ".quiet.small")]);
  };
  const take = (more) => keep([...files, ...more]);

  let caseId = null; // once it exists, trying again only sends the photos that are left
  const page = crypto.getRandomValues(new Uint32Array(4)).join("-");
  async function start(values) {
    const options = { progress: (share) => fill(progress, `Uploading: ${percent(share)}`) };
    try {
      const batches = inBatches(files);
      if (!caseId) {
        const body = formData({
          ...detailsFrom(values),
          cbc: cbc.file(),
          cbc_options: values.cbc_options,
          files: batches[0],
        });
        const headers = { "Idempotency-Key": `${page}-${fingerprint(body)}` };
        caseId = (await api("POST", "/cases", body, { ...options, headers })).id;
        keep(files.slice(batches.shift()?.length));
      }
      for (const batch of batches) {
        await api("POST", `/cases/${caseId}/photos`, formData({ files: batch }), options);
        keep(files.slice(batch.length));
      }
    } finally {
      fill(progress);
    }
    location.replace(`#/cases/${caseId}`);
  }

  const hint = "Photos of one film from any microscope camera or phone, or a scanned slide. You can add more later.";
  const section = (title, note, ...content) =>
    h("section.card.stack", h("h2", title, note && h("small", note)), content);
  const sections = h(
    ".new-case",
    section("Photos", "", dropZone("Drop photos or a folder here", hint, photoButtons(take)), chosen),
    section("Specimen", "The two IDs are needed only to sign.", detailFields()),
    section("Blood count", "Optional.", cbc.element),
  );
  const buttons = [progress, h("a.button", { href: "#/" }, "Cancel")];
  const content = form("Start the case", (values) => withoutLeaving(() => start(values)), sections, buttons);
  return acceptDrops(h(".page", h(".page-head", h("h1", "New case")), content), take);
}

/** The same form sent twice is one case; a form that was changed in between is not. */
function fingerprint(body) {
  const text = [...body].map(([name, value]) => `${name}${value.name ?? value}${value.size}`).join();
  return [...text].reduce((hash, letter) => (Math.imul(hash, 31) + letter.codePointAt(0)) >>> 0, 0);
}
