// Shows a source's frames to the server, which says which to keep. Those go to the case as ordinary photos.

import { ask, formData, newKey } from "../lib/api.js";
import { h } from "../lib/dom.js";
import { uploadsOf } from "../lib/uploads.js";

const PREVIEW_PX = 480;
const [PREVIEW_QUALITY, QUALITY] = [0.8, 0.95];
const [LIVE_TIMEOUT_MS, REPLAY_TIMEOUT_MS, RETRY_MS] = [3000, 30_000, 1000];
const [RECORD_EVERY_MS, MOST_RECORDED_BYTES] = [150, 400e6];
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/**
 * Says "moved" and "looked" with the server's replies, "recording" as frames wait for a lost connection, and "failed".
 * What it has recorded is still sent after `stop()`.
 */
export class Follower extends EventTarget {
  #camera = newKey();
  #held = null; // the best view so far of the place under the lens
  #recorded = [];
  #stopped = false;

  constructor(caseId, source) {
    super();
    this.caseId = caseId;
    this.#follow(source).catch((error) => this.#fail(error));
  }

  get isRecording() {
    return this.#recorded.length > 0;
  }

  get isFull() {
    return this.#recorded.reduce((sum, { bytes }) => sum + bytes, 0) > MOST_RECORDED_BYTES;
  }

  stop() {
    this.#stopped = true;
    this.keepHeld();
  }

  keepHeld() {
    if (this.#held) uploadsOf(this.caseId).add([this.#held]);
    this.#held = null;
  }

  async #follow(source) {
    const [small, large] = [h("canvas"), h("canvas")];
    while (!this.#stopped) {
      await source.nextFrame();
      const seconds = performance.now() / 1000;
      const bitmap = await createImageBitmap(source.element);
      const preview = await encoded(bitmap, small, PREVIEW_PX, PREVIEW_QUALITY);
      const moment = { seconds, preview, full: () => encoded(bitmap, large, Infinity, QUALITY) };
      const wasShown = !this.isRecording && (await this.#show(moment, LIVE_TIMEOUT_MS));
      if (!wasShown) await this.#record(moment);
      bitmap.close();
    }
  }

  /** Resolves to false if the server could not be asked. */
  async #show(moment, timeoutMs) {
    const send = (part, values) => {
      const reply = ask(`/cases/${this.caseId}/cameras/${this.#camera}/${part}`, formData(values));
      return Promise.race([reply, pause(timeoutMs).then(() => Promise.reject({ status: 0 }))]);
    };
    try {
      const glance = await send("preview", { preview: moment.preview, seconds: moment.seconds });
      if (glance.keep_held) this.keepHeld();
      this.#say("moved", glance);
      if (glance.wanted) {
        const frame = await moment.full();
        const look = await send("frame", { frame });
        if (look.keep_held) this.keepHeld();
        if (look.hold) this.#held = await asPhoto(frame, look.hold);
        this.#say("looked", { ...look, frame });
      }
      if (this.#stopped && !this.isRecording) this.keepHeld();
      return true;
    } catch (error) {
      if (![0, 409, 502, 503, 504].includes(error.status)) throw error;
      // What the server believes is now unknown. Under a new name it goes by the photos that it really has.
      this.#camera = newKey();
      this.keepHeld();
      return false;
    }
  }

  async #record(moment) {
    if (!this.isFull) {
      const frame = await moment.full();
      const count = this.#recorded.push({ ...moment, full: () => frame, bytes: frame.size });
      if (count === 1) this.#replay().catch((error) => this.#fail(error));
    }
    this.#say("recording");
    await pause(RECORD_EVERY_MS);
  }

  async #replay() {
    const warn = (event) => event.preventDefault();
    addEventListener("beforeunload", warn);
    try {
      while (this.isRecording) {
        if (await this.#show(this.#recorded[0], REPLAY_TIMEOUT_MS)) this.#recorded.shift();
        else await pause(RETRY_MS);
      }
    } finally {
      removeEventListener("beforeunload", warn);
      if (this.#stopped) this.keepHeld();
    }
  }

  #fail(error) {
    this.stop();
    this.#say("failed", error);
  }

  #say(name, detail) {
    this.dispatchEvent(new CustomEvent(name, { detail }));
  }
}

async function encoded(bitmap, canvas, longestPx, quality) {
  const zoom = Math.min(1, longestPx / Math.max(bitmap.width, bitmap.height));
  const [width, height] = [bitmap.width, bitmap.height].map((side) => Math.round(side * zoom));
  const context = Object.assign(canvas, { width, height }).getContext("2d", { alpha: false });
  context.imageSmoothingQuality = "medium";
  context.drawImage(bitmap, 0, 0, width, height);
  const blob = await new Promise((resolve) => canvas.toBlob(resolve, "image/jpeg", quality));
  return new File([blob], "frame.jpg");
}

/** With its place on the film as the JPEG's comment, after the header that must come first. */
async function asPhoto(jpeg, place) {
  const at = 4 + new DataView(await jpeg.slice(4, 6).arrayBuffer()).getUint16(0);
  const parts = [jpeg.slice(0, at), Uint8Array.of(0xff, 0xfe, 0, place.length + 2), place, jpeg.slice(at)];
  return new File(parts, `live ${new Date().toTimeString().slice(0, 8).replaceAll(":", ".")}.jpg`);
}
