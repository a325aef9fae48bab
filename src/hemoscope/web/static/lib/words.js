// How levels, numbers and times are shown. A level always has a word and a shape, never a color alone.

import { h } from "./dom.js";

const LEVELS = {
  urgent: ["▲", "Urgent"],
  review: ["◆", "Review"],
  insufficient: ["◐", "Too little seen"],
  none: ["✓", "Nothing flagged"],
  working: ["◌", "Analyzing"],
  failed: ["✕", "Unreadable"],
};

export function badge(level, text = LEVELS[level][1]) {
  return h(`span.badge.${level}`, h("span", { "aria-hidden": true }, LEVELS[level][0]), text);
}

/** A case that is not yet analyzed never looks quiet. */
export function caseBadge({ level, status }) {
  if (level === "urgent" || level === "review" || status === "done") return badge(level);
  return badge(status === "failed" ? "failed" : "working");
}

export const statBadge = (priority) => priority === "stat" && h("span.badge.failed", "STAT");

export const number = (value) => value.toLocaleString("en-US");
export const count = (value, noun) => `${number(value)} ${noun}${value === 1 ? "" : "s"}`;
export const percent = (share) => `${share > 0 && share < 0.005 ? "<1" : Math.round(100 * share)}%`;
export const moment = (iso) => new Date(iso).toLocaleString(undefined, { dateStyle: "medium", timeStyle: "short" });
export const shortMoment = (iso) =>
  new Date(iso).toLocaleString(undefined, {
    month: "short",
    day: "numeric",
    hour: "2-digit",
    minute: "2-digit",
    hourCycle: "h23",
  });

/** A newborn's limits go by days, and an infant's by months. */
export function patientAge(years) {
  const days = Math.floor(years * 365.25 + 0.01);
  if (days < 60) return count(days, "day");
  return years < 2 ? count(Math.floor(years * 12 + 0.01), "month") : `${Math.floor(years)} y`;
}

export function age(iso) {
  const minutes = Math.max(0, Math.floor((Date.now() - new Date(iso)) / 60_000));
  const text =
    minutes < 60
      ? `${minutes} min`
      : minutes < 2880
        ? `${Math.floor(minutes / 60)} h`
        : `${Math.floor(minutes / 1440)} d`;
  return h("time", { datetime: iso, title: moment(iso) }, minutes ? `${text} ago` : "just now");
}

export function meter(label, share) {
  const bar = h("i");
  bar.style.width = `${Math.min(100, 100 * share)}%`;
  return h("span.meter", { role: "img", "aria-label": label }, bar);
}
