// The card in Settings: each link's state and last message, and the table of the LIS's codes.

import { ask, write } from "../lib/api.js";
import { button, formDialog, h, table, toast } from "../lib/dom.js";
import { age, badge, count, moment } from "../lib/words.js";
import { LINK_NAMES } from "./notices.js";

const OPTIONS = { mllp: "--mllp-port", astm: "--astm-port", folder: "--watch" };
const off = (how) => [h("span.muted", "Off"), h("small", `Start the server with ${how}.`)];

export async function linksCard(_reload, user) {
  const { links, lis } = await ask("/links");
  return [
    h(
      ".row.spread",
      h("h2", "Analyzers and the LIS"),
      h(".row", h("a.button", { href: "#/inbox" }, "Inbox"), user.admin && button("The LIS’s test codes", editCodes)),
    ),
    table(["Link", "State", "Last message"], [...links.map(linkLine), lisLine(lis)], ".links.folds"),
  ];
}

function linkLine({ name, address, connected, trouble, last }) {
  const working = name === "folder" ? "Watching" : connected.length ? "Connected" : "Listening";
  const state = address && [
    trouble?.lasting ? badge("failed", "Failing") : badge("none", working),
    h("small", address, connected.length > 0 && `, from ${connected.join(", ")}`),
    trouble && h("small.problem", trouble.text, !trouble.lasting && ` (${moment(trouble.at)})`),
  ];
  const outcome = last?.state === "unreadable" ? h("small.problem", "Could not be read") : h("small", last?.note);
  return [
    h("strong", LINK_NAMES[name]),
    state || off(OPTIONS[name]),
    last ? [age(last.received_at), last.sender && ` from ${last.sender}`, outcome] : "None yet",
  ];
}

function lisLine({ address, waiting, error, rejected, last }) {
  const state = address && [
    error ? badge("failed", "Failing") : badge("none", waiting ? "Sending" : "Nothing waiting"),
    h("small", address),
    error && h("small.problem", `${error} ${count(waiting, "result")} waiting.`),
    rejected.length > 0 && h("small.problem", `${count(rejected.length, "result")} rejected.`),
  ];
  const answer = last && [
    age(last.answered_at),
    h(
      "small",
      h("a", { href: `#/cases/${last.case_id}` }, last.title),
      last.error ? `: ${last.error}` : " was accepted",
    ),
  ];
  return [h("strong", "Signed results to the LIS"), state || off("HEMOSCOPE_LIS_URL"), answer ?? "None yet"];
}

async function editCodes() {
  const line = ({ code, name, lab_code }) => [
    [name, h("small", code)],
    h("input", { name: code, value: lab_code, maxlength: 60, autocomplete: "off", "aria-label": `Code for ${name}` }),
  ];
  const content = [
    h("p.muted", "A result is sent under the LIS’s code, with ours beside it. A blank sends ours alone."),
    table(["Result", "The LIS’s code"], (await ask("/lis/codes")).map(line), ".lis-codes"),
  ];
  formDialog("The LIS’s test codes", "Save", content, async (codes, signal) => {
    await write("PUT", "/lis/codes", { codes }, { signal });
    toast("Saved. It applies to all that is sent from now on.");
  });
}
