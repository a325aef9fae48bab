// The patient's history on the review page: a notice, small plots at the side, and a tab.

import { ask } from "../lib/api.js";
import { button, fill, h } from "../lib/dom.js";
import { filmsSideBySide } from "./films.js";
import { clashNotice, conditions, earlierCounts } from "./patient.js";
import { countPlots } from "./plot.js";

export class PatientHistory {
  #history = null;
  #asked = "";
  #pane = null;

  constructor(review, thumbnails, signal) {
    Object.assign(this, { review, thumbnails, signal });
  }

  /** Ask again if the case now names another patient or holds another count. */
  follow() {
    const { details, cbc } = this.review.view;
    const about = JSON.stringify([details, cbc?.values]);
    if (about !== this.#asked) this.#load().catch(() => (this.#asked = ""));
    this.#asked = about;
  }

  async #load() {
    this.#history = await ask(`${this.review.path}/history`);
    this.#pane = null;
    this.review.announce();
  }

  notice() {
    return this.#history && clashNotice(this.#history);
  }

  aside(open) {
    if (!this.#history) return null;
    const { specimens, conditions: noted, condition_names: names } = this.#history;
    const known = noted.length > 0 && h("p", `Known: ${noted.map(({ code }) => names[code]).join(", ")}`);
    const head = h(".row.spread", h("h2", "Earlier"), button("See all", open, ".link"));
    return (specimens.length > 1 || known) && h("section", head, known, countPlots(specimens));
  }

  /** Only when there is news, so that a colleague's change to the case does not reset what was chosen here. */
  drawIn(element) {
    if (!this.#history || element.contains(this.#pane)) return;
    const parts = [
      earlierCounts(this.#history),
      filmsSideBySide(this.review, this.thumbnails, this.#history, this.signal),
      conditions(this.#history, () => this.#load()),
    ];
    const cards = parts.map((part) => part && h("section.card.stack", part));
    this.#pane = h(".stack.patient-pane", cards);
    fill(element, this.#pane);
  }
}
