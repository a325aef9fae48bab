// The live page: put the slide on, move the stage, and hear a tone when there are enough cells.

import { apiUrl, ask, write } from "../lib/api.js";
import { attempt, button, field, fill, h } from "../lib/dom.js";
import { uploadsOf } from "../lib/uploads.js";
import { count } from "../lib/words.js";
import { openCamera } from "./camera.js";
import { Follower } from "./follower.js";
import { insecureNote, invitePhone } from "./phone.js";
import { isPractice, openPractice } from "./practice.js";
import { Screen } from "./screen.js";
import { tally } from "./tally.js";
import { allowTones, sound } from "./tones.js";

const [BUSY_POLL_MS, POLL_MS, NEVER_STILL_MS] = [150, 1000, 4000];

export async function livePage({ id, signal, types }) {
  return new LivePage(id, await ask(`/cases/${id}/live`), types, signal).element;
}

class LivePage {
  #controls = h(".stack");
  #tally = h(".stack.tight");
  #source = null;
  #follower = null;
  #wakeLock = null;
  #isWatching = false;
  #shownPhoto = null;
  #place = {}; // what was said of the place under the lens, and when

  constructor(id, state, types, signal) {
    Object.assign(this, { id, state, types, signal, screen: new Screen(types), uploads: uploadsOf(id) });
    const { specimen_id, patient_id } = state.ids;
    const patient = patient_id && h("small", `Patient ${patient_id}`);
    const whose = h(".grow", h("h1", specimen_id || "No specimen ID"), patient);
    const head = h(".row", whose, h("a.button", { href: `#/cases/${id}` }, "Review the case"));
    this.element = h(".live", head, this.screen.element, h("aside.card.stack", this.#controls, this.#tally));
    signal.addEventListener("abort", () => this.#leave());
    addEventListener("pagehide", () => this.#leave(), { signal });
    addEventListener("beforeunload", (event) => this.#follower && this.#warn(event), { signal });
    document.addEventListener("visibilitychange", () => this.#follower?.keepHeld(), { signal });
    this.uploads.addEventListener("settled", () => this.#refresh(), { signal });
    this.#rest();
    this.#drawTally();
    this.#poll();
  }

  #warn(event) {
    this.#follower.keepHeld();
    if (this.uploads.sending) event.preventDefault();
  }

  /** Also while the page is hidden behind a camera's program, since the tone and the folder's watch depend on it. */
  async #poll() {
    while (!this.signal.aborted) {
      const pauseMs = this.state.photos > this.state.analyzed || this.uploads.sending ? BUSY_POLL_MS : POLL_MS;
      await new Promise((resolve) => setTimeout(resolve, pauseMs));
      if (!this.signal.aborted) await this.#refresh();
    }
  }

  async #refresh() {
    const wasWatching = this.#isWatching;
    const state = await ask(`/cases/${this.id}/live`).catch((error) => {
      if (error.status === 404 && !this.signal.aborted) dispatchEvent(new CustomEvent("page-gone", { detail: error }));
    });
    if (!state || this.signal.aborted || state.analyzed < this.state.analyzed) return;
    const before = this.state;
    this.state = state;
    const laps = ({ goal }) => Math.floor(goal.counted / goal.wanted);
    if (laps(state) > laps(before)) sound("enough");
    this.#drawTally();
    if ((state.stage === "signed") !== (before.stage === "signed")) this.#rest();
    else if (wasWatching && this.#isWatching) this.#showFolder(state.folder);
  }

  #drawTally() {
    const { held, sending, reason } = this.uploads;
    const again = button("Send again", () => this.uploads.add(this.uploads.release()), ".small");
    const refused = held.length > 0 && h("p.problem", `${count(held.length, "view")} not added. ${reason} `, again);
    fill(this.#tally, tally(this.state, sending, this.types), refused);
  }

  #leave() {
    this.#follower?.stop();
    this.#source?.stop();
    this.#wakeLock?.then((lock) => lock?.release());
    // Unlike the pages' usual requests, this one outlives its page.
    const ending = { method: "DELETE", keepalive: true, headers: { "X-Hemoscope-Page": "1" } };
    if (this.#isWatching) fetch(apiUrl(`/cases/${this.id}/camera-folder`), ending).catch(() => {});
    this.#follower = this.#source = this.#wakeLock = null;
    this.#isWatching = false;
  }

  /** Nothing starts by itself, since the last patient's slide may still be on the stage. */
  #rest(problem) {
    this.#leave();
    const { stage, ids, folder } = this.state;
    const [isSigned, isDrawn] = [stage === "signed", isPractice(ids)];
    const hasCamera = isDrawn || isSecureContext;
    const start = button("Start counting", () => this.#start(), ".primary");
    const welcome = isDrawn
      ? "This film is drawn. The stage moves by itself, until you drag the picture."
      : "Put this specimen’s slide on the stage, and find where the red cells lie side by side.";
    const note = isSigned
      ? h("p", "This case is signed. To add to it, amend it first.")
      : hasCamera
        ? [h("p", welcome), start]
        : insecureNote();
    this.screen.show(h(".resting", note));
    this.screen.say(problem ?? "", "act");
    const noFolder = "For a camera that only its own program can see, start the server with --camera-folder.";
    const others = [
      button("Use a phone", () => invitePhone(this.id), ".keyboard-only"),
      button("Watch the camera’s folder", () => this.#watch(), ".keyboard-only", { disabled: !folder }),
      !folder && h("small.keyboard-only", noFolder),
    ];
    fill(this.#controls, !isSigned && !isDrawn && others);
  }

  async #start(deviceId) {
    allowTones();
    this.#leave();
    this.screen.say("Starting…");
    const onLost = () => this.#rest("The camera has stopped. Check its cable, and start again.");
    const opening = isPractice(this.state.ids) ? openPractice() : openCamera(onLost, deviceId);
    const source = await opening.catch((error) => this.#rest(error.message));
    if (!source || this.signal.aborted || this.#source || this.#isWatching) return source?.stop();
    const follower = new Follower(this.id, source);
    const on = (name, act) =>
      follower.addEventListener(name, ({ detail }) => follower === this.#follower && act(detail));
    on("moved", (glance) => follower.isRecording || this.#moved(glance));
    on("looked", (look) => follower.isRecording || this.#looked(look));
    on("recording", () => this.#recording());
    on("failed", (error) => this.#rest(error.message));
    [this.#source, this.#follower, this.#place] = [source, follower, { at: performance.now() }];
    this.#wakeLock = navigator.wakeLock?.request("screen").catch(() => null);
    this.screen.show(source.element);
    source.element.play?.();
    const option = ({ deviceId: value, label }) => h("option", { value, selected: value === source.deviceId }, label);
    const onchange = ({ target }) => attempt(() => this.#start(target.value));
    const choice = h("select", { onchange }, source.choices.map(option));
    fill(this.#controls, source.choices.length > 1 && field("Camera", choice), button("Pause", () => this.#rest()));
  }

  #moved({ shift, wanted }) {
    if (!this.screen.follow(shift) || wanted) return;
    const { at, advice } = this.#place;
    this.#place = { at, advice };
    if (performance.now() - at > NEVER_STILL_MS) this.screen.say("Stop for a moment at each new field.", "act");
    else if (!advice) this.screen.say("Moving…");
  }

  #looked({ cells, frame, advice, hold, usable }) {
    const before = this.#place;
    const hasSuspect = usable && cells.some((cell) => cell.suspect);
    this.#place = { at: performance.now(), advice, isKept: before.isKept || Boolean(hold), hasSuspect };
    this.screen.mark(usable ? cells : [], frame);
    if (hasSuspect && !before.hasSuspect) sound("suspect");
    else if (hold && !before.isKept) sound("kept");
    if (advice) this.screen.say(advice.text, "act");
    else if (this.#place.isKept) this.screen.say("✓ Kept. Move on.", "good");
    else this.screen.say("Counted already. Move to a new area.");
  }

  #recording() {
    this.screen.clear();
    const text = this.#follower.isFull
      ? "No connection, and no room to record more. Stop moving, and keep this page open."
      : "Waiting for the server. What you pass is recorded, and will be counted: keep this page open.";
    this.screen.say(text, "act");
  }

  async #watch() {
    allowTones();
    await write("PUT", `/cases/${this.id}/camera-folder`);
    this.#isWatching = true;
    if (this.signal.aborted) return this.#leave();
    this.#shownPhoto = this.state.analyzed - 1;
    const task = h("p", "Take photos in the camera’s program, and have it save them in");
    this.screen.show(h(".resting", task, h("code", this.state.folder.path)));
    this.screen.say("Watching the folder for as long as this page is open.");
    fill(this.#controls, button("Stop watching", () => this.#rest()));
  }

  async #showFolder({ watching, problem, latest }) {
    if (!watching) return this.#rest("The folder is no longer watched for this case. Photos saved since were not added.");
    if (problem) return this.screen.say(problem, "act");
    if (!latest || latest.number === this.#shownPhoto) return;
    this.#shownPhoto = latest.number;
    const photo = h("img", { src: apiUrl(`/cases/${this.id}/photos/${latest.number}/image`), alt: latest.file });
    await photo.decode().catch(() => {});
    if (!this.#isWatching) return;
    this.screen.show(photo);
    this.screen.mark(latest.cells, photo);
    this.screen.say(`${latest.file}: ${latest.refusal ?? "added."}`, latest.refusal ? "act" : "good");
    if (!latest.refusal) sound(latest.cells.some((cell) => cell.suspect) ? "suspect" : "kept");
  }
}
