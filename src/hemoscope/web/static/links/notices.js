// What has gone wrong between this server, the analyzers and the LIS.

import { write } from "../lib/api.js";
import { button, h } from "../lib/dom.js";
import { badge, count, moment } from "../lib/words.js";

export const LINK_NAMES = { mllp: "HL7 over MLLP", astm: "ASTM over TCP", folder: "Watched folder" };
export const LIS_STATES = { waiting: "Not yet in the LIS", sent: "In the LIS", rejected: "Rejected by the LIS" };

function sendButton(text, caseId, reload) {
  const send = () => write("POST", `/cases/${caseId}/lis`).then(reload);
  return button(text, send, ".small", { "data-key": `lis ${caseId}` });
}

function rejection(message, reload, lead) {
  return h(
    ".alert",
    badge("failed", "Rejected by the LIS"),
    h("p.grow", lead, `Version ${message.number}: ${message.error}`),
    sendButton("Send again", message.case_id, reload),
  );
}

/** For the pages that the lab keeps open. `standing` is the reply of /links. */
export function linkNotices({ links, inbox, lis }, reload) {
  const notice = (title, text, href, linkText) =>
    h(".notice", h("p.grow", h("strong", title), " ", text), h("a", { href }, linkText));
  const lead = ({ case_id, title }) => [h("a", { href: `#/cases/${case_id}` }, `Case ${title}`), " · "];
  const stuck = lis.address ? lis.error : "No LIS is set up now.";
  const waiting = `${count(lis.waiting, "signed result")} not yet in the LIS.`;
  return [
    lis.rejected.map((message) => rejection(message, reload, lead(message))),
    lis.waiting > 0 &&
      stuck &&
      notice(waiting, `${stuck} Waiting since ${moment(lis.waiting_since)}.`, "#/settings", "Settings"),
    inbox.unreadable > 0 &&
      notice(
        `${count(inbox.unreadable, "message")} could not be read.`,
        "A result may be missing.",
        "#/inbox",
        "Inbox",
      ),
    links
      .filter(({ trouble }) => trouble?.lasting)
      .map(({ name, trouble }) => notice(`${LINK_NAMES[name]}:`, trouble.text, "#/settings", "Settings")),
  ];
}

export function caseLinkNotices(review) {
  const { id, lis, cbc_news } = review.view;
  const reload = () => review.reload();
  const notice = (title, text, action) => h(".notice", h("p.grow", h("strong", title), " ", text), action);
  const take = button(
    review.locked ? "Amend to follow it" : "Follow it",
    () => review.send("POST", "/cbc/latest"),
    ".link",
  );
  const news = { corrected: "The analyzer corrected or withdrew this count.", rerun: "This tube was run again." };
  return [
    lis?.state === "rejected" && rejection(lis, reload),
    lis?.state === "waiting" &&
      lis.error &&
      notice("Not yet in the LIS.", `${lis.error} It is tried again.`, sendButton("Try now", id, reload)),
    lis?.state === "unsent" &&
      notice("Not in the LIS.", "It was signed while none was set up.", sendButton("Send to the LIS", id, reload)),
    cbc_news && notice(news[cbc_news], "This case holds the earlier result.", take),
  ];
}
