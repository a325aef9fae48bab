// One case under review: what the server last said, and the queue of changes on their way to it.

import { api, formData } from "../lib/api.js";
import { repeat, toast } from "../lib/dom.js";
import { inBatches, withoutLeaving } from "../lib/files.js";
import { percent } from "../lib/words.js";

export class Review extends EventTarget {
  unlocked = false; // a signed case takes changes only after "Amend"
  uploading = ""; // how far an upload has got, in words
  refusalsSeen = 0;
  #queue = Promise.resolve();
  #generation = 0; // rises when a change fails, so that those made on top of it are dropped

  constructor(id, view, signal) {
    super();
    this.path = `/cases/${id}`;
    this.view = view;
    repeat(
      signal,
      () => (this.busy ? 400 : 1500),
      () => this.#inTurn(() => this.#poll()),
    );
  }

  get busy() {
    return this.view.analyzed < this.view.photos;
  }

  get locked() {
    return this.view.stage === "signed" && !this.unlocked;
  }

  announce() {
    this.dispatchEvent(new Event("change"));
  }

  /** Say how to unlock, and return true, if the case takes no changes. */
  refuses() {
    if (this.locked) toast("This case is signed. Choose “Amend” to change it.", "error");
    return this.locked;
  }

  /** Send a change after those before it. A dialog passes the revision that it opened on. */
  send(method, path, body, revision) {
    const generation = this.#generation;
    return this.#inTurn(async () => {
      if (generation !== this.#generation)
        throw new Error("A later change was not made either. Check the case, then repeat it.");
      try {
        this.#show(await api(method, `${this.path}${path}?revision=${revision ?? this.view.revision}`, body));
      } catch (error) {
        this.#generation++;
        await this.reload().catch(() => {});
        throw error;
      }
    });
  }

  async correct(correction) {
    if (this.refuses()) return;
    await this.send("POST", "/corrections", correction);
    toast(this.view.undo);
  }

  async undo() {
    if (this.refuses()) return;
    const undone = await this.#inTurn(() => this.view.undo);
    await this.send("POST", "/undo");
    toast(`Undid: ${undone}`);
  }

  async addPhotos(files) {
    if (this.refuses()) return;
    const progress = (share) => {
      this.uploading = `Uploading: ${percent(share)}`;
      this.dispatchEvent(new Event("upload"));
    };
    try {
      for (const batch of inBatches(files)) {
        await withoutLeaving(() => api("POST", `${this.path}/photos`, formData({ files: batch }), { progress }));
      }
    } finally {
      this.uploading = "";
      await this.#inTurn(() => this.reload());
    }
  }

  async reload() {
    this.#show(await api("GET", `${this.path}/review`));
  }

  async #poll() {
    const revision = await api("GET", `${this.path}/revision`);
    const unsettled = this.view.alerts.some((alert) => alert.deliveries.some((each) => each.due_at));
    if (revision === this.view.revision && !unsettled) return;
    const before = this.view;
    const view = await api("GET", `${this.path}/review`);
    if (view.edited_revision !== before.edited_revision) {
      this.#generation++; // keys pressed meanwhile were meant for what was on screen
      toast("Someone else has just changed this case. You now see their change.", "error");
    }
    if (JSON.stringify(view) !== JSON.stringify(before)) this.#show(view);
  }

  #show(view) {
    const refused = view.fields.slice(this.view.fields.length).filter((field) => field.refusal);
    if (refused.length) toast(`${refused.at(-1).file} was refused: ${refused.at(-1).refusal.detail}`);
    const alarms = (each) => String(each.alerts.map((alert) => alert.id));
    if (alarms(view) !== alarms(this.view)) dispatchEvent(new Event("alerts-changed"));
    if (view.version !== this.view.version) this.unlocked = false;
    this.view = view;
    this.announce();
  }

  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }
}
