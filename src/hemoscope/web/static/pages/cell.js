import { ask, formData } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { facts, probabilities } from "../lib/explain.js";
import { acceptDrops, dropZone, fileButton } from "../lib/files.js";
import { percent } from "../lib/words.js";

export function cellPage({ types }) {
  const results = h(".stack", { "aria-live": "polite" });
  // Each image has a card of its own, so a late answer cannot stand for another image.
  const take = async (files) => {
    const cards = files.map((file) => h(".card.stack", h("strong", file.name), h("p.muted", "Looking…")));
    fill(results, cards);
    for (const [position, file] of files.entries()) {
      if (!cards[position].isConnected) return;
      const answer = await ask("/cells", formData({ file })).then(
        (cell) => verdict(cell, types),
        (error) => h("p.problem", error.message),
      );
      cards[position].lastChild.replaceWith(answer);
    }
  };
  const hint = "One white cell in the middle with some surroundings, as analyzers export them. Nothing is stored.";
  const choose = fileButton("Choose an image", take, { multiple: true });
  const zone = h(".card", dropZone("Drop an image of one white cell here", hint, choose));
  return acceptDrops(h(".page", h(".page-head", h("h1", "Try one cell")), zone, results), take);
}

function verdict(cell, types) {
  if (!cell.heatmap_url) return h(".stack", h("h2", "This image was refused"), h("p", cell.reason));
  const figure = (map, caption) => {
    const element = h(
      "figure",
      h("img", { src: cell.heatmap_url.replace(/\w+$/, map), alt: caption }),
      h("figcaption", caption),
    );
    element.firstChild.onerror = () => element.remove();
    return element;
  };
  return h(
    ".one-cell",
    h(
      ".figures",
      figure("crop", "The cell"),
      figure("gradcam", "Where the evidence lies"),
      figure("anomaly", "Where it departs from normal"),
    ),
    h(
      ".stack",
      h(
        "h2",
        types.name({ kind: "white", label: cell.label }),
        h("small", `${percent(cell.confidence)} confident${cell.doubtful ? ", doubtful" : ""}`),
      ),
      probabilities(cell, types, 6),
      facts(cell),
    ),
  );
}
