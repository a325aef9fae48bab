// Which page an address shows. Addresses hold random ids, never a patient's.

import { callsPage } from "./bench/calls.js";
import { todayPage } from "./bench/today.js";
import { casePage } from "./case/page.js";
import { frame } from "./frame.js";
import { ask, connection, newKey } from "./lib/api.js";
import { fill, h } from "./lib/dom.js";
import { refuseStrayDrops } from "./lib/files.js";
import { actOnce } from "./lib/gestures.js";
import { CellTypes } from "./lib/cell-types.js";
import { photosAreHeld, resumeUploads } from "./lib/uploads.js";
import { livePage } from "./live/page.js";
import { inboxPage } from "./links/inbox.js";
import { cbcListPage } from "./pages/cbc-list.js";
import { cbcListsPage } from "./pages/cbc-lists.js";
import { cellPage } from "./pages/cell.js";
import { newCasePage } from "./pages/new-case.js";
import { qualityPage } from "./pages/quality.js";
import { settingsPage } from "./pages/settings.js";
import { linkPage, signInAgain, signInPage } from "./pages/sign-in.js";
import { worklistPage } from "./pages/worklist.js";

const top = document.getElementById("top");
const page = document.getElementById("page");
const visits = new Map(); // not in the browser's history, which is written to disk: a search may name a patient
let visit = {};
let session = null;
let leaving = new AbortController();

function pageFor(section, id) {
  const pages = {
    today: todayPage,
    calls: callsPage,
    inbox: inboxPage,
    new: newCasePage,
    cases: casePage,
    live: livePage,
    cell: cellPage,
    quality: qualityPage,
    settings: settingsPage,
  };
  return section === "cbc" ? (id ? cbcListPage : cbcListsPage) : (pages[section] ?? worklistPage);
}

/** What this step of the history remembers. Back finds a page as it was left, and a link opens it afresh. */
function currentVisit() {
  if (!visits.has(history.state)) {
    history.replaceState(newKey(), "");
    visits.set(history.state, { scroll: 0 });
  }
  return visits.get(history.state);
}

async function show(failure) {
  leaving.abort();
  const { signal } = (leaving = new AbortController());
  visit.scroll = page.scrollTop;
  visit = currentVisit();
  for (const open of document.querySelectorAll("dialog:not(.lock)")) open.close();
  const [section = "", id = "", part = ""] = location.hash.slice(2).split("/").map(encodeURIComponent);
  page.inert = true; // until the next page is there, a click would act on the one that was left
  const content = failure ? deadEnd(failure) : await contentOf(section, { id, part, signal }).catch(deadEnd);
  if (signal.aborted) return;
  fill(top, session && frame(session.user, section, signal));
  fill(page, content);
  Object.assign(page, { inert: false, scrollTop: visit.scroll });
  page.querySelector("[autofocus]")?.focus({ preventScroll: true });
}

async function contentOf(section, place) {
  if (section === "setup" || section === "password") {
    session = connection.signIn = null;
    return linkPage(place.id, section === "setup");
  }
  session ??= await signedIn();
  return session ? pageFor(section, place.id)({ ...place, visit, ...session }) : signInPage(() => show());
}

function deadEnd(error) {
  const retry = error.status !== 404 && h("button", { onclick: () => show() }, "Try again");
  return h(".empty", h("h1", error.message), retry, h("a", { href: "#/" }, "Back to the worklist"));
}

async function signedIn() {
  try {
    const [user, types] = await Promise.all([ask("/session"), ask("/cell-types")]);
    connection.signIn = () => signInAgain(user);
    resumeUploads(user).catch(() => {}); // a private window may have no storage
    return { user, types: new CellTypes(types) };
  } catch (error) {
    if (error.status !== 401) throw error;
    return null;
  }
}

addEventListener("hashchange", () => show());
addEventListener("page-gone", (event) => show(event.detail));
addEventListener("beforeunload", (event) => (connection.waiting || photosAreHeld()) && event.preventDefault());
actOnce();
refuseStrayDrops();
show();
