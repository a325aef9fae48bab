import { ask } from "../lib/api.js";
import { field, form, h } from "../lib/dom.js";

const input = (name, attributes) => h("input", { name, required: true, ...attributes });
const card = (title, ...content) =>
  h(
    ".card.welcome",
    h("p.brand", h("img", { src: "/static/icon.svg", alt: "" }), "hemoscope"),
    h("h1", title),
    content,
  );

function signInForm(name, then) {
  const submit = async (values) => {
    await ask("/session", values);
    await then();
  };
  const fields = [
    field("Name", input("name", { autocomplete: "username", autofocus: !name, value: name })),
    field(
      "Password",
      input("password", { type: "password", autocomplete: "current-password", autofocus: Boolean(name) }),
    ),
  ];
  return form("Sign in", submit, fields);
}

let renewal = null;

/** Cover the page until its user is back. Anyone else starts afresh, so nothing is saved under the wrong name. */
export function signInAgain(user) {
  return (renewal ??= new Promise((resolve) => {
    const resume = async () => {
      if ((await ask("/session")).name !== user.name) return location.replace("/");
      renewal = lock.onclose = null;
      lock.close();
      lock.remove();
      resolve();
    };
    const hint = h("p", "Your sign-in has ended. Sign in again, and you go on where you were.");
    const lock = h("dialog.lock", { "aria-label": "Sign in" }, card("Sign in", hint, signInForm(user.name, resume)));
    lock.onclose = () => lock.showModal();
    document.body.append(lock);
    lock.showModal();
  }));
}

export function signInPage(then) {
  const help =
    "First time? Open the one-time link that the server printed when it started. Forgot your password? An administrator can give you a new link.";
  return card("Sign in", signInForm("", then), h("small", help));
}

/** Where a one-time link leads. The first one also names the administrator. */
export function linkPage(link, first) {
  const submit = async ({ name, password, again }) => {
    if (password !== again) throw new Error("The two passwords differ.");
    await ask("/password", { link, name, password });
    location.replace("#/");
  };
  const password = { type: "password", autocomplete: "new-password", minlength: 10 };
  const fields = [
    first &&
      field(
        "Your name",
        input("name", { autocomplete: "username", autofocus: true }),
        "Reports that you sign carry it.",
      ),
    field("Password", input("password", { ...password, autofocus: !first }), "At least 10 characters."),
    field("Repeat it", input("again", password)),
  ];
  return card(first ? "Create the first account" : "Choose your password", form("Continue", submit, fields));
}
