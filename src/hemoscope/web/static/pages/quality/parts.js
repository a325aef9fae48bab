// What the views of the Quality page share.

import { h } from "../../lib/dom.js";

export const chart = (svg, alt) => h("img", { src: `data:image/svg+xml,${encodeURIComponent(svg)}`, alt });
export const card = (title, ...content) => h("section.card.stack", h("h2", title), content);
