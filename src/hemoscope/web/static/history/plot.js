// A patient's counts over time: one small plot for each of the main values.

import { h } from "../lib/dom.js";
import { VALUES, valueText } from "../lib/samples.js";
import { shortMoment } from "../lib/words.js";

const [WIDTH, HEIGHT, MARGIN] = [200, 64, 8];
const LEAST_SPAN = { hb: 40, wbc: 6, plt: 150, mcv: 15 }; // so that an analyzer's scatter does not look like a change

function svg(tag, attributes, ...children) {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
  element.append(...children);
  return element;
}

/** Specimens that may be another person's are left out. Null where there is nothing to compare. */
export function countPlots(specimens) {
  const counted = specimens.filter((each) => each.count && !each.clash);
  const plots = Object.keys(VALUES).map((key) => plot(key, counted));
  return plots.some(Boolean) ? h(".count-plots", plots) : null;
}

function plot(key, counted) {
  const points = counted.filter((each) => each.count.values[key] != null);
  if (points.length < 2) return null;
  const [times, values] = [points.map((each) => Date.parse(each.at)), points.map((each) => each.count.values[key])];
  const [low, high] = [Math.min(...values), Math.max(...values)];
  const [duration, span] = [times.at(-1) - times[0], Math.max(high - low, LEAST_SPAN[key])];
  const places = points.map((_, at) => [
    MARGIN + (WIDTH - 2 * MARGIN) * (duration ? (times[at] - times[0]) / duration : at / (points.length - 1)),
    HEIGHT / 2 - ((HEIGHT - 2 * MARGIN) * (values[at] - (low + high) / 2)) / span,
  ]);
  const [name, unit] = VALUES[key];
  const words = points.map((each) => `${valueText(each.count, key)} on ${shortMoment(each.at)}`);
  const dots = points.map(({ current }, at) => {
    const [cx, cy] = places[at];
    return svg("circle", { cx, cy, r: current ? 5 : 3, class: current ? "current" : "" }, svg("title", {}, words[at]));
  });
  const own = points.findIndex((each) => each.current);
  const [before, now] = [points[own - 1], points[own] ?? points.at(-1)].map((it) => it && valueText(it.count, key));
  const label = { role: "img", "aria-label": `${name}: ${words.slice(-6).join(", ")}` };
  const day = ({ at }) => h("span", new Date(at).toLocaleDateString(undefined, dayFormat(duration)));
  return h(
    "figure",
    h("figcaption", h("span", { title: unit }, name), h("span", before && `${before} → `, h("strong", now))),
    svg("svg", { viewBox: `0 0 ${WIDTH} ${HEIGHT}`, ...label }, svg("polyline", { points: places.join(" ") }), ...dots),
    h("small.row.spread", day(points[0]), day(points.at(-1))),
  );
}

const dayFormat = (duration) => ({ month: "short", [duration > 300 * 86_400_000 ? "year" : "day"]: "numeric" });
