// How hemoscope does in this lab: three views under one heading.

import { h, switcher } from "../lib/dom.js";
import { agreementView } from "./quality/agreement.js";
import { dailyCheckView } from "./quality/daily-check.js";
import { verificationView } from "./quality/verification.js";

const NAMES = { "": "Daily check", agreement: "Agreement", verification: "Verification" };
const VIEWS = { "": dailyCheckView, agreement: agreementView, verification: verificationView };

export async function qualityPage(place) {
  const view = Object.hasOwn(VIEWS, place.id) ? place.id : "";
  const open = (next) => (location.hash = `#/quality/${next}`);
  return h(
    ".page.quality",
    h(".page-head", h("h1", "Quality"), switcher("Part of the page", NAMES, view, open)),
    await VIEWS[view](place),
  );
}
