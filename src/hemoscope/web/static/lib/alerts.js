import { api } from "./api.js";
import { button, h } from "./dom.js";

export function acknowledgeButton(alertId, then) {
  const acknowledge = async () => {
    await api("POST", `/alerts/${alertId}/acknowledgment`);
    dispatchEvent(new Event("alerts-changed"));
    await then();
  };
  return button("Acknowledge", acknowledge, ".danger.small", { "data-key": alertId });
}

/** Whether the clinician has been told. A message that failed must be seen, so that someone phones instead. */
export function deliveryNotes(alert) {
  return alert.deliveries.map(({ recipient, sent_at, due_at, error }) => {
    const to = recipient === "webhook" ? "the webhook" : recipient;
    if (sent_at) return h("small", `Sent to ${to}.`);
    if (!error) return h("small", `About to be sent to ${to}.`);
    return h(
      "small.problem",
      `Not delivered to ${to} (${error}). ${due_at ? "Trying again." : "Given up: phone instead."}`,
    );
  });
}
