// Photos on their way to a case. They belong to no page, so leaving the case loses none.

import { formData, write } from "./api.js";
import { toast } from "./dom.js";
import { inBatches } from "./files.js";
import { count } from "./words.js";

const byCase = new Map();

export function uploadsOf(caseId) {
  if (!byCase.has(caseId)) byCase.set(caseId, new Uploads(caseId));
  return byCase.get(caseId);
}

export const photosAreHeld = () => [...byCase.values()].some(({ held }) => held.length);

/** Says "progress" as it goes, and "settled" when photos have arrived or are held. */
class Uploads extends EventTarget {
  sending = 0; // photos
  share = 0; // of the request under way
  held = []; // photos that the server refused, and
  reason = ""; // why
  #queue = Promise.resolve();

  constructor(caseId) {
    super();
    this.path = `/cases/${caseId}/photos`;
  }

  add(photos) {
    this.sending += photos.length;
    this.dispatchEvent(new Event("progress"));
    for (const batch of inBatches(photos)) this.#queue = this.#queue.then(() => this.#send(batch));
  }

  /** Stop holding the photos, and return them. */
  release() {
    const photos = this.held.splice(0);
    this.dispatchEvent(new Event("settled"));
    return photos;
  }

  async #send(files) {
    const progress = (share) => Object.assign(this, { share }).dispatchEvent(new Event("progress"));
    try {
      nameIgnored((await write("POST", this.path, formData({ files }), { progress })).ignored);
    } catch (error) {
      toast(`${count(files.length, "photo")} not added. ${error.message}`, "error");
      Object.assign(this, { held: [...this.held, ...files], reason: error.message });
    }
    Object.assign(this, { sending: this.sending - files.length, share: 0 }).dispatchEvent(new Event("settled"));
  }
}

export function nameIgnored(names) {
  const listed = names.slice(0, 3).join(", ") + (names.length > 3 ? ", …" : "");
  if (names.length) toast(`${count(names.length, "file")} in the folder held no photo: ${listed}`, "error");
}
