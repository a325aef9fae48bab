// One case under review: what the server last said, and the queue of changes on their way to it.

import { ask, write } from "../lib/api.js";
import { attempt, repeat, toast } from "../lib/dom.js";
import { uploadsOf } from "../lib/uploads.js";
import { setAside } from "./notices.js";

export class Review extends EventTarget {
  photosNoted = 0; // the photos that were set aside before this number need no notice
  #queue = Promise.resolve();
  #failures = 0;

  constructor(id, view, user, signal) {
    super();
    Object.assign(this, { path: `/cases/${id}`, view, user, uploads: uploadsOf(id) });
    this.uploads.addEventListener("settled", () => attempt(() => this.reload()), { signal });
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
    return this.view.stage === "signed";
  }

  announce() {
    this.dispatchEvent(new Event("change"));
  }

  /** Say how to unlock, and return true, if the case takes no changes. */
  refuses() {
    if (this.locked) toast("This case is signed. Choose “Amend” to change it.", "error");
    return this.locked;
  }

  /**
   * Send a change after those before it. `seen` is the revision that its maker had on screen, which the server holds
   * it against. After a refusal the view is the newest.
   */
  send(method, path, body, { seen = this.view.revision, signal } = {}) {
    return this.#inTurn(() => this.#write(method, path, body, seen, signal));
  }

  async correct(correction, seen) {
    if (this.refuses()) return;
    await this.send("POST", "/corrections", correction, { seen });
    toast(this.view.undo);
  }

  /** `way` is "undo" or "redo". */
  async step(way) {
    if (this.refuses()) return;
    const [failures, seen] = [this.#failures, this.view.revision];
    await this.#inTurn(async () => {
      const text = this.view[way];
      if (failures !== this.#failures) return; // it was meant for the change that failed, not for the one before
      if (!text) return toast(`You have nothing to ${way}.`);
      await this.#write("POST", `/${way}`, undefined, seen);
      toast(`${way === "undo" ? "Undid" : "Redid"}: ${text}`);
    });
  }

  reload() {
    return this.#inTurn(() => this.#fetch());
  }

  async #write(method, path, body, seen, signal) {
    try {
      this.#show(await write(method, `${this.path}${path}?revision=${seen}`, body, { signal }));
    } catch (error) {
      this.#failures++;
      await this.#fetch().catch(() => {});
      throw error;
    }
  }

  async #fetch() {
    this.#show(await ask(`${this.path}/review`));
  }

  async #poll() {
    const before = this.view;
    const revision = await ask(`${this.path}/revision`);
    // An alert can be answered, or a message fail, with no change to the case.
    const unsettled = (alert) => !alert.acknowledged_at || alert.deliveries.some((each) => each.due_at);
    const pending = before.undelivered.length || ["waiting", "rejected"].includes(before.lis?.state);
    if (revision === before.revision && !before.alerts.some(unsettled) && !pending) return;
    const view = await ask(`${this.path}/review`);
    if (view.edited_revision !== before.edited_revision && view.edited_by !== this.user.name)
      toast(`${view.edited_by} has just changed this case.`);
    if (JSON.stringify(view) !== JSON.stringify(before)) this.#show(view);
  }

  #show(view) {
    const before = this.view;
    const news = setAside(view, before.fields.length).at(-1);
    if (news) toast(news);
    const alarms = (each) => String(each.alerts.map((alert) => alert.id));
    if (alarms(view) !== alarms(before)) dispatchEvent(new Event("alerts-changed"));
    this.view = view;
    this.announce();
  }

  #inTurn(work) {
    const done = this.#queue.then(work);
    this.#queue = done.catch(() => {});
    return done;
  }
}
