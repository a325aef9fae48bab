// A key counter for a manual differential. Its user looks into a microscope, so it answers by ear.

import { senderFor } from "../case/dialogs.js";
import { button, field, fill, formDialog, h } from "../lib/dom.js";
import { meter } from "../lib/words.js";

const TARGETS = [100, 200, 300, 500];
const TONES = { counted: [880, 0.03], undone: [440, 0.08], refused: [160, 0.15], reached: [1320, 0.6] }; // Hz, seconds
const unsaved = new Map(); // by case, so that a slip of Esc loses no count
let audio = null;

export function countByHand(review, types) {
  const { id, entries, white_cells_in_photos: inPhotos, white_cells_needed } = review.view;
  const saved = entries.manual_count ?? { counts: {}, alone: false };
  const tally = unsaved.get(id) ?? { counts: { ...saved.counts }, alone: saved.alone, pressed: [], target: 0 };
  const send = senderFor(review, () => {});
  const isApart = (label) => review.choices.counted_apart.includes(label);
  const total = () =>
    Object.entries(tally.counts).reduce(
      (sum, [label, cells]) => sum + (isApart(label) ? 0 : cells),
      tally.alone ? 0 : inPhotos,
    );
  const targets = [...new Set([white_cells_needed, ...TARGETS])].sort((a, b) => a - b);
  tally.target ||= targets.find((each) => each >= white_cells_needed && each > total()) ?? Infinity;

  const status = h(".progress", { role: "status" });
  const inputs = {};
  const draw = () => {
    const endless = tally.target === Infinity;
    const reached = total() >= tally.target && h("small.problem", "Target reached. Save, or choose a higher one.");
    const count = h("p.tally", h("strong", total()), endless ? " white cells" : ` of ${tally.target} white cells`);
    fill(status, count, !endless && meter("Cells counted", total() / tally.target), reached);
    for (const [label, input] of Object.entries(inputs))
      if (Number(input.value) !== (tally.counts[label] ?? 0)) input.value = tally.counts[label] || "";
  };
  const change = (label, cells) => {
    tally.counts[label] = cells;
    unsaved.set(id, tally);
    draw();
  };
  const press = (label) => {
    if (total() >= tally.target) return sound("reached");
    tally.pressed.push(label);
    change(label, (tally.counts[label] ?? 0) + 1);
    sound(total() >= tally.target ? "reached" : "counted");
  };
  const takeBack = () => {
    const label = tally.pressed.pop();
    if (tally.counts[label]) change(label, tally.counts[label] - 1);
    sound(label ? "undone" : "refused");
  };
  const line = ({ label, name, short, key }) => {
    const oninput = ({ target }) => change(label, Math.max(0, Math.floor(Number(target.value))));
    inputs[label] = h("input", {
      type: "number",
      min: 0,
      max: 5000,
      placeholder: 0,
      "aria-label": `${name}: cells`,
      oninput,
    });
    const onclick = () => press(label);
    return h(
      ".joined",
      h("button", { type: "button", "data-repeats": true, onclick }, h("kbd", key.toUpperCase()), short),
      inputs[label],
    );
  };
  const setting = (label, name, options) => {
    const onchange = ({ target }) => {
      tally[name] = options[target.selectedIndex][0];
      target.blur(); // a select would take the next letter for its own
      draw();
    };
    return field(
      label,
      h(
        "select",
        { onchange },
        options.map(([value, text]) => h("option", { selected: value === tally[name] }, text)),
      ),
    );
  };
  const clear = () => {
    Object.assign(tally, { counts: {}, pressed: [] });
    draw();
  };
  const content = [
    h(
      ".row.spread",
      status,
      h(
        ".row",
        button("Take back the last", takeBack, ".small", { "data-repeats": true }),
        button("Clear", clear, ".small"),
      ),
    ),
    h(".counter", { tabindex: -1, autofocus: true }, types.of("white").map(line)),
    h(
      ".fields",
      setting("Use this count", "alone", [
        [false, `Added to the photos’ ${inPhotos}`],
        [true, "Alone"],
      ]),
      setting("Count to", "target", [...targets.map((each) => [each, each]), [Infinity, "No limit"]]),
    ),
    h(
      "small",
      "Press a letter for each cell, or type totals. Backspace takes the last one back. Erythroblasts and smudge cells do not count toward the target.",
    ),
  ];
  const save = async (_, signal) => {
    const counts = Object.fromEntries(Object.entries(tally.counts).filter(([, cells]) => cells));
    const manual_count = Object.keys(counts).length ? { counts, alone: tally.alone } : null;
    if (manual_count || entries.manual_count)
      await send("POST", "/corrections", { action: "enter", manual_count }, signal);
    unsaved.delete(id);
  };
  const opened = formDialog("Count by hand", "Save the count", content, save, ".wide");
  const onKey = (event) => {
    const isLetter = /^\p{L}$/u.test(event.key);
    const erases = event.key === "Backspace" && !event.target.matches("input");
    if (event.ctrlKey || event.metaKey || event.altKey || !(isLetter || erases)) return;
    event.preventDefault();
    if (event.repeat) return;
    const type = types.of("white").find(({ key }) => key === event.key.toLowerCase());
    if (erases) takeBack();
    else if (type) press(type.label);
    else sound("refused");
  };
  addEventListener("keydown", onKey);
  opened.addEventListener("close", () => removeEventListener("keydown", onKey));
  draw();
}

function sound(name) {
  const [frequency, seconds] = TONES[name];
  audio ??= new AudioContext();
  const tone = new OscillatorNode(audio, { frequency });
  tone.connect(new GainNode(audio, { gain: 0.08 })).connect(audio.destination);
  tone.start();
  tone.stop(audio.currentTime + seconds);
}
