import { api, formData } from "../lib/api.js";
import { fill, h } from "../lib/dom.js";
import { facts, probabilities } from "../lib/explain.js";
import { acceptDrops, dropZone, fileButton } from "../lib/files.js";
import { percent } from "../lib/words.js";

export function cellPage({ labels }) {
  const result = h("div", { "aria-live": "polite" });
  const take = async ([file]) => {
    fill(result);
    fill(result, verdict(await api("POST", "/cells", formData({ file })), labels.white));
  };
  const hint = "One white cell in the middle with some surroundings, as analyzers export them. Nothing is stored.";
  const zone = h(".card", dropZone("Drop an image of one white cell here", hint, fileButton("Choose an image", take)));
  return acceptDrops(h(".page", h(".page-head", h("h1", "Try one cell")), zone, result), take);
}

function verdict(cell, names) {
  if (!cell.heatmap_url) return h(".card.stack", h("h2", "This image was refused"), h("p", cell.reason));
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
    ".card.one-cell",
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
        names[cell.label],
        h("small", `${percent(cell.confidence)} confident${cell.doubtful ? ", doubtful" : ""}`),
      ),
      probabilities(cell.probabilities, names, 6),
      facts(cell),
    ),
  );
}
