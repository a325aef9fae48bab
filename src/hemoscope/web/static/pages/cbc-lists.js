// Taking in CBC files, and the lists that they became.

import { ask, formData, write } from "../lib/api.js";
import { button, field, fill, h, table, toast } from "../lib/dom.js";
import { acceptDrops, dropZone, fileButton } from "../lib/files.js";
import { listing } from "../lib/listing.js";
import { readingOptions } from "../lib/reading-options.js";
import { count, moment, number } from "../lib/words.js";
import { levelCounts } from "./cbc-list.js";

// A file that was not read stays here until someone acts, and is read again with the options then on the page.
const outcomes = h(".stack.tight", { role: "status" });
let take;

export async function cbcListsPage({ user, signal, visit }) {
  const email = h("input", { type: "email" });
  const options = readingOptions();
  const list = listing({
    signal,
    visit,
    placeholder: "Search by file name",
    fetchPage: (search) => ask("/cbc-lists/search", search),
    draw: ({ lists }) =>
      lists.length > 0 &&
      h(".card.flush", table(["File", "Received", "Samples", "Results", ""], lists.map(listLine), ".folds")),
  });

  async function read(file, line) {
    const say = (...content) => fill(line, h("strong", file.name), " ", content);
    say(h("small", "Reading…"));
    try {
      const body = formData({ file, clinician_email: email.value, cbc_options: options.text() });
      const made = await write("POST", "/cbc-lists", body);
      say(h("a", { href: `#/cbc/${made.id}` }, "was read before"));
      if (made.repeated) line.classList.add("read");
      else line.remove();
      return made;
    } catch (error) {
      const again = () => {
        line.remove();
        return take([file]);
      };
      say(
        h(
          ".row",
          button("Read again", again, ".link"),
          button("Remove", () => line.remove(), ".link"),
        ),
        h("small.problem", `Not read. ${options.explain(error)}`),
      );
      if (signal.aborted) toast(`${file.name} was not read. See CBC lists.`, "error");
    }
  }

  take = async (files) => {
    const lines = files.map((file) => h(".given", h("strong", file.name), h("small", "Waiting…")));
    outcomes.append(...lines);
    const made = [];
    for (const [position, file] of files.entries()) made.push(await read(file, lines[position]));
    dispatchEvent(new Event("alerts-changed"));
    if (signal.aborted) return;
    if (files.length === 1 && made[0] && !outcomes.querySelector(".given:not(.read)")) {
      if (made[0].repeated) toast("This file was read before. Here is its list.");
      location.hash = `#/cbc/${made[0].id}`;
    } else {
      toast(`${made.filter(Boolean).length} of ${count(files.length, "file")} read.`);
      await list.load(0);
    }
  };

  for (const line of outcomes.querySelectorAll(".read")) line.remove();
  await list.load();
  const hint =
    "CSV, Excel, HL7, ASTM or FHIR. Each file becomes a list of the samples that need a film or a phone call.";
  const page = h(
    ".page",
    h(".page-head", h("h1", "CBC lists"), list.search),
    h(
      ".card.stack",
      dropZone("Drop CBC files here", hint, fileButton("Choose a CBC file", take, { multiple: true })),
      outcomes,
      options.element,
      user.sends.mail && h(".fields", field("If any sample is urgent, e-mail", email)),
    ),
    list.element,
  );
  return acceptDrops(page, take);
}

function listLine({ id, name, created_at, summary, open_alerts, failed_messages }) {
  return [
    h("a", { href: `#/cbc/${id}` }, name),
    moment(created_at),
    [
      count(summary.samples, "sample"),
      summary.set_aside?.length > 0 && h("small", `${number(summary.set_aside.length)} set aside`),
    ],
    h(".row", levelCounts(summary)),
    [
      open_alerts > 0 && h("strong", `${number(open_alerts)} to acknowledge`),
      failed_messages > 0 && h("small.problem", "A message was not delivered"),
    ],
  ];
}
