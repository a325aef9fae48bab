import { api } from "../lib/api.js";
import { button, dialog, field, fill, formDialog, h, table, toast } from "../lib/dom.js";
import { moment } from "../lib/words.js";
import { siteCard } from "./site.js";

export async function settingsPage({ user }) {
  const cards = [siteCard, tokensCard, user.admin && usersCard, user.admin && trailCard]
    .filter(Boolean)
    .map(async (draw) => {
      const card = h("section.card.stack");
      const reload = async () => fill(card, await draw(reload, user));
      return reload();
    });
  return h(".page.narrow", h(".page-head", h("h1", "Settings")), await Promise.all(cards));
}

function showSecret(title, explanation, secret) {
  const text = h("input.secret", { readonly: true, value: secret, "aria-label": title, onfocus: () => text.select() });
  const copy = () => navigator.clipboard.writeText(secret).then(() => toast("Copied."));
  dialog(title, () =>
    h(".stack", h("p", explanation), h(".joined", text, navigator.clipboard && button("Copy", copy))),
  );
}

async function tokensCard(reload) {
  const create = async () => {
    showSecret(
      "Your new token",
      "It is shown only this once, and can do all that you can.",
      (await api("POST", "/tokens")).token,
    );
    await reload();
  };
  const line = ({ id, created_at }) => [
    moment(created_at),
    button("Revoke", () => api("DELETE", `/tokens/${id}`).then(reload), ".small"),
  ];
  const tokens = await api("GET", "/tokens");
  return [
    h(".row.spread", h("h2", "Your API tokens"), button("Create a token", create)),
    h(
      "p.muted",
      "For scripts and the lab’s information system. ",
      h("a", { href: "/docs" }, "The API’s documentation"),
      " can try each call.",
    ),
    tokens.length > 0 && table(["Created", ""], tokens.map(line), ".ends-in-buttons"),
  ];
}

async function usersCard(reload, me) {
  const invite = async (name, admin = false) => {
    const { link } = await api("POST", "/users", { name, admin });
    await reload();
    showSecret(
      "One-time link",
      `Give it to ${name}, who chooses a password with it. It works once, within two days.`,
      link,
    );
  };
  const fields = () => [
    field("Name", h("input", { name: "name", required: true }), "Reports that they sign carry it."),
    h(
      "label.row",
      h("input", { type: "checkbox", name: "admin" }),
      "Administrator: manages users and deletes signed cases",
    ),
  ];
  const add = () =>
    formDialog("Add a user", "Make their link", fields(), ({ name, admin }) => invite(name, Boolean(admin)));
  const line = ({ name, admin, disabled, has_password }) => {
    const toggle = () => api("PATCH", "/users", { name, disabled: !disabled }).then(reload);
    return [
      name,
      admin ? "Administrator" : "Reviewer",
      disabled ? "Disabled" : has_password ? "Active" : "No password",
      h(
        ".row",
        !disabled && button("Password link", () => invite(name), ".small"),
        name !== me.name && button(disabled ? "Enable" : "Disable", toggle, ".small"),
      ),
    ];
  };
  const users = await api("GET", "/users");
  return [
    h(".row.spread", h("h2", "Users"), button("Add a user", add)),
    table(["Name", "Role", "State", ""], users.map(line), ".ends-in-buttons"),
  ];
}

async function trailCard() {
  const lines = (await api("GET", "/trail")).map(({ at, user_name, text }) => [moment(at), user_name, text]);
  return h(
    "details",
    h("summary", "History of accounts, site profiles and deletions"),
    table(["When", "Who", "What"], lines),
  );
}
