// Whose specimen a case is: the fields that New case, Edit details and Sign share.

import { field, h } from "./dom.js";

const SEXES = { "": "Not known", female: "Female", male: "Male" };
const USUAL = { order: "full", priority: "routine" }; // a form shows these as its empty choice
export const ORDERS = { "": "Full film", malaria: "Malaria only", morphology: "Morphology only" };

export const sameId = (one, other) => Boolean(one && other) && one.trim().toLowerCase() === other.trim().toLowerCase();

export function idFields(attributes = {}) {
  return [field("Specimen ID", input("specimen_id", attributes)), field("Patient ID", input("patient_id", attributes))];
}

export function detailFields() {
  return h(
    ".fields",
    idFields(),
    field("Patient’s name", input("patient_name", { placeholder: "Family, Given", dir: "auto" })),
    field("Born", input("birth_date", { type: "date" })),
    field("Age in years", input("age_years", { type: "number", min: 0, max: 125, step: "any" })),
    field("Sex", select("sex", SEXES)),
    field("Collected", input("collected_at", { type: "datetime-local" })),
    field("Ordered", select("order", ORDERS)),
    field("Priority", select("priority", { "": "Routine", stat: "STAT" })),
    field("Ward", input("ward")),
    field("Requesting clinician", input("clinician")),
    field("Clinician’s e-mail", input("clinician_email", { type: "email" })),
  );
}

const select = (name, choices) =>
  h(
    "select",
    { name },
    Object.entries(choices).map(([value, text]) => h("option", { value }, text)),
  );
const input = (name, attributes = {}) => h("input", { name, autocomplete: "off", maxlength: 200, ...attributes });

/** Keeps a form's detail fields in step with the stored details, without touching what the user has changed. */
export class DetailsDraft {
  #controls;
  #stored = {};

  constructor(fields, stored = {}) {
    this.#controls = [...fields.querySelectorAll("[name]")];
    this.rebase(stored);
  }

  rebase(stored) {
    for (const control of this.#controls) if (!this.#changed(control)) control.value = shown(stored, control.name);
    this.#stored = stored;
  }

  /** An untouched field is no change: its stored value may be finer than it can show. */
  get changes() {
    const changed = this.#controls.filter((each) => this.#changed(each));
    return Object.fromEntries(changed.map(({ name, value }) => [name, parsed(name, value)]));
  }

  get details() {
    return { ...this.#stored, ...this.changes };
  }

  #changed({ name, value }) {
    return value !== shown(this.#stored, name);
  }
}

function shown(details, name) {
  const value = details[name] === USUAL[name] ? "" : (details[name] ?? "");
  if (name !== "collected_at" || !value) return String(value);
  const moment = new Date(value);
  return new Date(moment - 60_000 * moment.getTimezoneOffset()).toISOString().slice(0, 16);
}

function parsed(name, value) {
  if (name === "age_years") return value === "" ? null : Number(value);
  if (name === "collected_at") return value ? value + zoneOffset(new Date(value)) : null;
  return ["sex", "birth_date"].includes(name) ? value || null : value || (USUAL[name] ?? "");
}

function zoneOffset(moment) {
  const minutes = -moment.getTimezoneOffset();
  return (minutes < 0 ? "-" : "+") + new Date(Math.abs(minutes) * 60_000).toISOString().slice(11, 16);
}
