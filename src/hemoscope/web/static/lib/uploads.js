// Photos on their way to a case. They belong to no page, so leaving the case loses none.

import { connection, formData, newKey, write } from "./api.js";
import { toast } from "./dom.js";
import { inBatches } from "./files.js";
import { forget, keep, keptFor } from "./kept-photos.js";
import { count } from "./words.js";

const byCase = new Map();
const unkept = new Set(); // batches that are unsent, and only in memory
let userName = "";

/** Send the photos that an earlier page of this user could not, and from now on keep those that have to wait. */
export async function resumeUploads(user) {
  userName = user.name;
  connection.addEventListener("change", keepIfAway);
  for (const batch of await keptFor(userName)) {
    toast(`Sending ${count(batch.files.length, "photo")} that had been waiting for the connection.`);
    uploadsOf(batch.caseId).enqueue(batch);
  }
}

function keepIfAway() {
  if (!connection.away) return;
  for (const batch of unkept) keep(batch).catch(() => {}); // with no room on the device, it still waits in the page
  unkept.clear();
}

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
    this.caseId = caseId;
  }

  add(photos) {
    for (const files of inBatches(photos)) {
      const batch = { key: newKey(), caseId: this.caseId, userName, files };
      unkept.add(batch);
      this.enqueue(batch);
    }
    keepIfAway();
  }

  enqueue(batch) {
    this.sending += batch.files.length;
    this.dispatchEvent(new Event("progress"));
    this.#queue = this.#queue.then(() => this.#send(batch));
  }

  /** Stop holding the photos, and return them. */
  release() {
    const photos = this.held.splice(0);
    this.dispatchEvent(new Event("settled"));
    return photos;
  }

  async #send(batch) {
    const { key, caseId, files } = batch;
    const progress = (share) => Object.assign(this, { share }).dispatchEvent(new Event("progress"));
    try {
      nameIgnored((await write("POST", `/cases/${caseId}/photos`, formData({ files }), { key, progress })).ignored);
    } catch (error) {
      toast(`${count(files.length, "photo")} not added. ${error.message}`, "error");
      if (error.status !== 404) Object.assign(this, { held: [...this.held, ...files], reason: error.message });
    }
    unkept.delete(batch);
    forget(batch).catch(() => {});
    Object.assign(this, { sending: this.sending - files.length, share: 0 }).dispatchEvent(new Event("settled"));
  }
}

export function nameIgnored(names) {
  const listed = names.slice(0, 3).join(", ") + (names.length > 3 ? ", …" : "");
  if (names.length) toast(`${count(names.length, "file")} in the folder held no photo: ${listed}`, "error");
}
