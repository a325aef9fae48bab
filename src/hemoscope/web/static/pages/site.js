// The site profile in Settings: learning from signed cases, its trial, and rolling back.

import { ask, write } from "../lib/api.js";
import { button, form, h, table } from "../lib/dom.js";
import { count, moment } from "../lib/words.js";

const score = (right, cells) => `${((100 * right) / cells).toFixed(1)}%`;

export async function siteCard(reload, user) {
  const site = await ask("/site");
  const working = h("span.muted", { role: "status" });
  const learn = async () => {
    working.textContent = "Learning. This can take a few minutes…";
    await write("POST", "/site/learning", undefined, { slow: true }).finally(() => (working.textContent = ""));
    await reload();
  };
  const versionLine = (version) => {
    const made = site.attempts.find((each) => each.version === version);
    const use = () => write("PUT", "/site/version", { version }).then(reload);
    const choice = user.admin && button(version < site.version ? "Roll back to this" : "Use this", use, ".small");
    const origin = made
      ? `Learned on ${moment(made.at)}: ${score(made.before, made.cells)} → ${score(made.after, made.cells)}`
      : "Before learning from cases";
    return [version, origin, version === site.version ? h("strong", "✓ In use") : choice];
  };
  return [
    h(
      "h2",
      "Site profile",
      h("small", site.version ? `${site.name}, version ${site.version}` : "None: the models are used as shipped."),
    ),
    h(
      "p.muted",
      "The models can learn this lab’s cells from signed cases. A third of the patients are held back as a test, and a new version is kept only if it does clearly better on them. It applies to photos added afterward.",
    ),
    site.attempts.length > 0 && outcome(site.attempts[0]),
    site.versions.length > 0 &&
      table(["Version", "Origin", ""], site.versions.toReversed().map(versionLine), ".ends-in-buttons"),
    user.admin
      ? form("Learn from signed cases", learn, [], working)
      : h("small", "An administrator can start the learning."),
  ];
}

function outcome({ version, before, after, cells, held_back, at, objection }) {
  const tested = Object.values(held_back).filter(Boolean).length;
  const verdict = version
    ? `Better, so it became version ${version}.`
    : `${objection ?? "It was no better."} The profile stayed as it was.`;
  return h(
    `.notice${version ? ".signed" : ""}`,
    h(
      "p",
      h("strong", `${score(before, cells)} right before, ${score(after, cells)} after.`),
      ` ${verdict}`,
      h("small", `Tested on ${count(cells, "cell")} of ${count(tested, "held-back case")}, ${moment(at)}.`),
    ),
  );
}
