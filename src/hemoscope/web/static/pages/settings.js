import { ask, write } from "../lib/api.js";
import { button, dialog, field, fill, formDialog, h, table, toast } from "../lib/dom.js";
import { moment } from "../lib/words.js";
import { linksCard } from "../links/settings.js";
import { laboratoryCard } from "./laboratory.js";
import { siteCard } from "./site.js";

const ADMIN_RIGHTS = "manages users and the site profile, and deletes signed cases";

export async function settingsPage({ user }) {
  const cards = [laboratoryCard, linksCard, siteCard, tokensCard, user.admin && usersCard, user.admin && trailCard]
    .filter(Boolean)
    .map(async (draw) => {
      const card = h("section.card.stack");
      const reload = async () => fill(card, await draw(reload, user));
      return reload();
    });
  return h(".page.narrow", h(".page-head", h("h1", "Settings")), await Promise.all(cards));
}

const nameInput = () => h("input", { name: "name", required: true, maxlength: 200, autocomplete: "off" });
const confirmed = (title, verb, text, action) => formDialog(title, verb, h("p", text), action);

function showSecret(title, explanation, secret) {
  const text = h("input.secret", { readonly: true, value: secret, "aria-label": title, onfocus: () => text.select() });
  const copy = () => navigator.clipboard.writeText(secret).then(() => toast("Copied."));
  dialog(title, () =>
    h(".stack", h("p", explanation), h(".joined", text, navigator.clipboard && button("Copy", copy))),
  );
}

async function tokensCard(reload) {
  const make = async ({ name }, signal) => {
    const { token } = await write("POST", "/tokens", { name }, { signal });
    showSecret("Your new token", "It is shown only this once, and can do all that you can.", token);
    await reload();
  };
  const create = () =>
    formDialog("Create a token", "Create", field("Name", nameInput(), "What will use it, such as the LIS."), make);
  const revoke = ({ id, name }) =>
    confirmed(`Revoke ${name || "this token"}?`, "Revoke", "Whatever uses it will be refused from now on.", () =>
      write("DELETE", `/tokens/${id}`).then(reload),
    );
  const line = (token) => [
    token.name || "No name",
    moment(token.created_at),
    button("Revoke", () => revoke(token), ".small"),
  ];
  const tokens = await ask("/tokens");
  return [
    h(".row.spread", h("h2", "Your API tokens"), button("Create a token", create)),
    h(
      "p.muted",
      "For scripts and the lab’s information system. ",
      h("a", { href: "/docs" }, "The API’s documentation"),
      " can try each call.",
    ),
    tokens.length > 0 && table(["Name", "Created", ""], tokens.map(line), ".ends-in-buttons.folds"),
  ];
}

async function usersCard(reload, me) {
  const makeLink = async (path, body, signal) => {
    const { link } = await write("POST", path, body, { signal });
    const use = `Give it to ${body.name}, who chooses a password with it. It works once, within two days.`;
    showSecret("One-time link", use, link);
    await reload();
  };
  const fields = () => [
    field("Name", nameInput(), "Reports that they sign carry it."),
    h("label.row", h("input", { type: "checkbox", name: "admin" }), `Administrator: ${ADMIN_RIGHTS}`),
  ];
  const add = () =>
    formDialog("Add a user", "Make their link", fields(), ({ name, admin }, signal) =>
      makeLink("/users", { name, admin: Boolean(admin) }, signal),
    );
  const line = ({ name, admin, disabled, has_password }) => {
    const change = (access) => write("PATCH", "/users", { name, ...access }).then(reload);
    const reset = () =>
      confirmed(
        `Reset the password of ${name}?`,
        "Make their link",
        `Whoever has the link can sign in as ${name}.`,
        (_, signal) => makeLink("/users/password-link", { name }, signal),
      );
    const role = admin ? "a reviewer" : "an administrator";
    const changeRole = () =>
      confirmed(`Make ${name} ${role}?`, "Change the role", `An administrator ${ADMIN_RIGHTS}.`, () =>
        change({ admin: !admin }),
      );
    const disable = () =>
      confirmed(`Disable ${name}?`, "Disable", "They are signed out, and their tokens are revoked for good.", () =>
        change({ disabled: true }),
      );
    const actions = [
      button("Reset password", reset, ".small"),
      name !== me.name && [
        button(admin ? "Make reviewer" : "Make administrator", changeRole, ".small"),
        button("Disable", disable, ".small"),
      ],
    ];
    return [
      h("strong", name),
      admin ? "Administrator" : "Reviewer",
      disabled ? "Disabled" : has_password ? "Active" : "No password",
      h(".row", disabled ? button("Enable", () => change({ disabled: false }), ".small") : actions),
    ];
  };
  const users = await ask("/users");
  return [
    h(".row.spread", h("h2", "Users"), button("Add a user", add)),
    table(["Name", "Role", "State", ""], users.map(line), ".ends-in-buttons.folds"),
  ];
}

async function trailCard() {
  const lines = (await ask("/trail")).map(({ at, user_name, text }) => [moment(at), user_name, text]);
  return h(
    "details",
    h("summary", "History of accounts, site profiles and deletions"),
    table(["When", "Who", "What"], lines, ".folds"),
  );
}
