// Bringing a phone to the case, and why a browser may have no camera to give.

import { ask } from "../lib/api.js";
import { dialog, h } from "../lib/dom.js";

const restart = () => [h("p", "Stop the server, and start it like this:"), h("code", "hemoscope serve --host 0.0.0.0 --tls")];
const OBSTACLES = {
  this_computer_only: () => [h("p", "The server answers only on this computer, so a phone cannot reach it."), restart()],
  no_tls: () => [h("p", "The server does not use TLS, and a phone gives its camera only to an https page."), restart()],
  no_network: () => h("p", "The server is on no network. Join the phone’s Wi-Fi or hotspot, and start the server again."),
};

export function insecureNote() {
  const cause = "A browser gives its camera only to a page on localhost or https, and this page is on neither.";
  return h(".stack.tight", h("h2", "No camera on this address"), h("p", cause), restart());
}

export async function invitePhone(caseId) {
  const { obstacle, links, self_signed } = await ask(`/cases/${caseId}/phone`);
  const code = ({ url, qr }) => h("figure", h("img", { src: qr, alt: "QR code" }), h("figcaption", url));
  const steps = [
    "Join the phone to this computer’s network, and scan the code.",
    self_signed && "It warns once of the server’s own certificate. Choose to go on.",
    "Sign in, fix the phone over the eyepiece, and press Start counting.",
  ];
  const invitation = () => [
    code(links[0]),
    h("ol", steps.filter(Boolean).map((step) => h("li", step))),
    links.length > 1 && h("details", h("summary", "This computer’s other addresses"), links.slice(1).map(code)),
  ];
  dialog("Use a phone", OBSTACLES[obstacle] ?? invitation, ".invitation");
}
