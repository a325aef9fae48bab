// The frame around the pages, and which page an address shows. Addresses hold random ids, never a patient's.

import { api } from "./lib/api.js";
import { button, fill, h, repeat } from "./lib/dom.js";
import { badge } from "./lib/words.js";
import { casePage } from "./case/page.js";
import { cbcListPage, cbcListsPage } from "./pages/cbc.js";
import { cellPage } from "./pages/cell.js";
import { newCasePage } from "./pages/new-case.js";
import { settingsPage } from "./pages/settings.js";
import { linkPage, signInPage } from "./pages/sign-in.js";
import { worklistPage } from "./pages/worklist.js";

const SECTIONS = { "": "Worklist", cbc: "CBC lists", cell: "Try one cell", settings: "Settings" };
const top = document.getElementById("top");
const page = document.getElementById("page");
let session = null;
let leaving = new AbortController();

function pageFor(section, id) {
  const pages = { new: newCasePage, cases: casePage, cell: cellPage, settings: settingsPage };
  return section === "cbc" ? (id ? cbcListPage : cbcListsPage) : (pages[section] ?? worklistPage);
}

async function show() {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  for (const open of document.querySelectorAll("dialog")) open.close();
  const [section = "", id = ""] = location.hash.slice(2).split("/").map(encodeURIComponent);
  let content;
  try {
    if (section === "setup" || section === "password") {
      session = null;
      content = linkPage(id, section === "setup");
    } else {
      session ??= await signedIn();
      content = session ? await pageFor(section, id)({ id, signal, ...session }) : signInPage(show);
    }
  } catch (error) {
    content = h(".empty", h("h1", error.message), h("a", { href: "#/" }, "Back to the worklist"));
  }
  if (signal.aborted) return;
  fill(top, session && header(section, signal));
  fill(page, content);
  page.querySelector("[autofocus]")?.focus({ preventScroll: true });
}

async function signedIn() {
  try {
    const [user, labels] = await Promise.all([api("GET", "/session"), api("GET", "/labels")]);
    return { user, labels };
  } catch (error) {
    if (error.status !== 401) throw error;
    return null;
  }
}

function header(section, signal) {
  const current = section in SECTIONS ? section : "";
  const link = ([path, text]) => h("a", { href: `#/${path}`, "aria-current": path === current ? "page" : null }, text);
  const alarm = h("a.alarm", { href: "#/", title: "Urgent results that nobody has acknowledged" });
  const checkAlerts = async () => {
    const { total } = await api("GET", "/alerts");
    fill(alarm, total > 0 && badge("urgent", `${total} urgent`));
    document.title = total ? `(${total} urgent) hemoscope` : "hemoscope";
  };
  checkAlerts().catch(() => {});
  repeat(signal, () => 4000, checkAlerts);
  addEventListener("alerts-changed", checkAlerts, { signal });
  const signOut = async () => {
    await api("DELETE", "/session");
    location.replace("/");
  };
  return [
    h("a.brand", { href: "#/" }, h("img", { src: "/static/icon.svg", alt: "" }), "hemoscope"),
    h("nav", { "aria-label": "Main" }, Object.entries(SECTIONS).map(link)),
    h("span.offline-note", badge("failed", "No connection")),
    alarm,
    h("span.who", session.user.name),
    button("Sign out", signOut, ".quiet.small"),
  ];
}

addEventListener("hashchange", show);
addEventListener("signed-out", () => {
  if (!session) return;
  session = null;
  show();
});
// A file dropped beside a drop zone would otherwise replace the page.
for (const type of ["dragover", "drop"]) addEventListener(type, (event) => event.preventDefault());
show();
