// What analyzers and the LIS have sent, and why a message could not be read.

import { ask, write } from "../lib/api.js";
import { button, dialog, h, switcher, table } from "../lib/dom.js";
import { listing } from "../lib/listing.js";
import { badge, count, moment } from "../lib/words.js";
import { LINK_NAMES } from "./notices.js";

const VIEWS = { unreadable: "Could not be read", all: "All messages" };
const STATES = {
  waiting: ["working", "Waiting"],
  read: ["none", "Read"],
  unreadable: ["failed", "Unreadable"],
  dismissed: ["insufficient", "Dismissed"],
};

export async function inboxPage({ signal, visit }) {
  visit.view ??= (await ask("/inbox?unreadable=true&limit=1")).total ? "unreadable" : "all";
  const choose = (next) => {
    visit.view = next;
    return list.load(0);
  };
  const list = listing({
    signal,
    visit,
    fetchPage: async ({ offset, limit }) => {
      const { view } = visit;
      return { ...(await ask(`/inbox?unreadable=${view === "unreadable"}&offset=${offset}&limit=${limit}`)), view };
    },
    draw: ({ messages, view }) => {
      const lines = messages.map((each) => messageLine(each, () => list.load()));
      return [
        switcher("Messages shown", VIEWS, view, choose),
        lines.length
          ? h(".card.flush", table(["State", "Received", "From", "What", ""], lines, ".worklist.inbox.folds"))
          : h(".card.empty", h("h2", view === "all" ? "No message has arrived." : "No message needs anyone.")),
      ];
    },
  });
  await list.load();
  return h(".page", h(".page-head", h("h1", "Inbox")), list.element);
}

function messageLine({ number, state, received_at, link, sender, note, repeats, list_id, tube, whole }, reload) {
  const action = (text, run) => button(text, run, ".small", { "data-key": `${text} ${number}` });
  const post = (what) => () => write("POST", `/inbox/${number}/${what}`).then(reload);
  const actions = [
    action("Show", () => showMessage(number)),
    whole && ["unreadable", "dismissed"].includes(state) && action("Read again", post("reading")),
    state === "unreadable" && action("Dismiss", post("dismissal")),
  ];
  return h(
    "tr",
    h("td", badge(...STATES[state])),
    h("td", moment(received_at), repeats > 0 && h("small", `and ${count(repeats, "repeat")}`)),
    h("td.id", h("span", sender), h("small", LINK_NAMES[link])),
    h("td.wide", list_id ? h("a", { href: `#/cbc/${list_id}` }, note, tube && ` of ${tube}`) : note),
    h("td", h(".row", actions)),
  );
}

async function showMessage(number) {
  const { text, size } = await ask(`/inbox/${number}`);
  const picture = (control) => String.fromCharCode(0x2400 + control.charCodeAt(0));
  const shown = text.replace(/\r\n?/g, "\n").replace(/[\0-\x08\x0b-\x1f]/g, picture);
  dialog(`Message ${number}`, () => [h("small", count(size, "byte")), h("pre.message", shown)], ".wide");
}
