// Urgent results: acknowledging them, and the messages about them that did not arrive.

import { write } from "./api.js";
import { button, field, formDialog, h } from "./dom.js";
import { age, badge } from "./words.js";

async function change(method, path, then, body, options) {
  await write(method, `/alerts/${path}`, body, options);
  dispatchEvent(new Event("alerts-changed"));
  await then();
}

/** `alert` has its `id`, `title` and `text`. */
export function acknowledgeButton(alert, then) {
  return button("Acknowledge", () => logCall(alert, then), ".danger.small", { "data-key": alert.id });
}

function logCall({ id, title, text }, then) {
  const told = h("input", { name: "told", required: true, maxlength: 200, autocomplete: "off" });
  const ago = h("input", { name: "ago", type: "number", min: 0, max: 1440, step: 1, value: 0 });
  const fields = [
    h("p", text),
    field("Who was told", told, "Their name and ward, or why nobody needed telling."),
    h("label.row", h("input", { type: "checkbox", name: "read_back" }), "They read the result back"),
    field("Minutes since the call", ago),
  ];
  formDialog(`Urgent result${title && ` of ${title}`}`, "Record the call", fields, (values, signal) => {
    const at = values.ago > 0 ? new Date(Date.now() - 60_000 * values.ago) : null; // or else by the server's clock
    const call = { told: values.told, read_back: Boolean(values.read_back), at };
    return change("POST", `${id}/acknowledgment`, then, call, { signal });
  });
}

/** It ends in words, so that a stray click where Acknowledge was does nothing. */
export function acknowledged(id, text, then) {
  const undo = () => change("DELETE", `${id}/acknowledgment`, then);
  const attributes = { "data-key": `undo ${id}`, "aria-label": "Undo the acknowledgment" };
  return h(".acknowledged", button("Undo", undo, ".link", attributes), h("span", `✓ ${text}`));
}

/** Open alerts in full. One that is acknowledged here keeps its place until the page is left, so no other moves up. */
export class AlertLines {
  #done = new Map(); // by id: the alert and its position

  /** `lead(alert)` gives what stands before its text; `reload()` has the lines drawn again. */
  constructor(lead, reload) {
    Object.assign(this, { lead, reload });
  }

  draw(open) {
    for (const { id } of open) if (this.#done.get(id)?.confirmed) this.#done.delete(id); // it was opened again
    const alerts = open.filter(({ id }) => !this.#done.has(id));
    const kept = [...this.#done.values()].sort((a, b) => a.position - b.position);
    for (const each of kept) {
      each.confirmed ||= !open.some(({ id }) => id === each.alert.id);
      alerts.splice(each.position, 0, each.alert);
    }
    return alerts.map((alert, position) => this.#line(alert, position));
  }

  #line(alert, position) {
    const done = this.#done.has(alert.id);
    const turn = () => {
      if (done) this.#done.delete(alert.id);
      else this.#done.set(alert.id, { alert, position });
      return this.reload();
    };
    return h(
      `.alert${done ? ".done" : ""}`,
      badge("urgent"),
      h(
        ".grow",
        alert.lines.map((text, line) => h("p", !line && this.lead(alert), text)),
        !done && alert.deliveries.filter((each) => !each.error).map(deliveryNote),
      ),
      h(
        ".answer",
        age(alert.created_at),
        done ? acknowledged(alert.id, "Acknowledged", turn) : acknowledgeButton(alert, turn),
      ),
    );
  }
}

const recipientName = (recipient) => (recipient === "webhook" ? "the webhook" : recipient);

function deliveryNote({ recipient, sent_at }) {
  return h("small", `${sent_at ? "Sent" : "About to be sent"} to ${recipientName(recipient)}.`);
}

/** A message that failed stays in view, acknowledged or not, until someone has told the clinician another way. */
export function undeliveredLines(alerts, lead, reload) {
  const failure = ({ recipient, error, due_at }) =>
    `The message to ${recipientName(recipient)} failed (${error}). ${due_at ? "It is being tried again." : "It is not tried again."} `;
  return alerts.map((alert) =>
    h(
      ".alert",
      badge("failed", "Not delivered"),
      h(
        "p.grow",
        lead(alert),
        alert.deliveries.filter((each) => each.error && !each.handled_by).map(failure),
        "Phone instead.",
      ),
      button("Send again", () => change("POST", `${alert.id}/resend`, reload), ".link", {
        "data-key": `send ${alert.id}`,
      }),
      button("I have told them", () => change("POST", `${alert.id}/follow-up`, reload), ".small", {
        "data-key": `told ${alert.id}`,
      }),
    ),
  );
}
