// The bar above every page: where to go, what is urgent, and whether the server answers.

import { ask, connection, write } from "./lib/api.js";
import { button, fill, h, repeat } from "./lib/dom.js";
import { badge, count, number } from "./lib/words.js";

const SECTIONS = {
  "": "Worklist",
  today: "Today",
  cbc: "CBC lists",
  cell: "Try one cell",
  quality: "Quality",
  settings: "Settings",
};

export function frame(user, section, signal) {
  const current = section in SECTIONS ? section : ["calls", "inbox"].includes(section) ? "today" : "";
  const link = ([path, text]) => h("a", { href: `#/${path}`, "aria-current": path === current ? "page" : null }, text);
  const signOut = async () => {
    await write("DELETE", "/session");
    location.replace("/");
  };
  return [
    h("a.brand", { href: "#/" }, h("img", { src: "/static/icon.svg", alt: "" }), h("span", "hemoscope")),
    h("nav", { "aria-label": "Main" }, Object.entries(SECTIONS).map(link)),
    alarm(signal),
    h("span.who", user.name),
    button("Sign out", signOut, ".quiet.small"),
    connectionNote(signal),
  ];
}

function alarm(signal) {
  const element = h("a.alarm", { href: "#/", title: "Urgent results that need someone" });
  const check = async () => {
    const { total, undelivered } = await ask("/alerts?limit=1");
    fill(
      element,
      total > 0 && badge("urgent", `${number(total)} urgent`),
      undelivered.length > 0 && badge("failed", `${number(undelivered.length)} not delivered`),
    );
    document.title = total ? `(${total} urgent) hemoscope` : "hemoscope";
  };
  const checkNow = () => check().catch(() => {});
  checkNow();
  repeat(signal, () => 4000, check);
  addEventListener("alerts-changed", checkNow, { signal });
  return element;
}

function connectionNote(signal) {
  const element = h("p.offline-note", { role: "status" });
  const draw = () => {
    const { away, waiting } = connection;
    const text = waiting
      ? `No connection. ${count(waiting, "change")} will be sent when it is back: keep this page open.`
      : "No connection. What you see may be out of date.";
    const wanted = away ? text : "";
    if (element.textContent !== wanted) element.textContent = wanted;
  };
  connection.addEventListener("change", draw, { signal });
  draw();
  return element;
}
