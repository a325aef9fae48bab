import { api } from "../lib/api.js";
import { field, form, h } from "../lib/dom.js";

const input = (name, attributes) => h("input", { name, required: true, ...attributes });
const card = (title, ...content) =>
  h(
    ".card.welcome",
    h("p.brand", h("img", { src: "/static/icon.svg", alt: "" }), "hemoscope"),
    h("h1", title),
    content,
  );

export function signInPage(then) {
  const submit = async (values) => {
    await api("POST", "/session", values);
    then();
  };
  const fields = [
    field("Name", input("name", { autocomplete: "username", autofocus: true })),
    field("Password", input("password", { type: "password", autocomplete: "current-password" })),
  ];
  const help =
    "First time? Open the one-time link that “hemoscope serve” printed. Forgot your password? An administrator can give you a new link.";
  return card("Sign in", form("Sign in", submit, fields), h("small", help));
}

/** Where a one-time link leads. The first one also names the administrator. */
export function linkPage(link, first) {
  const submit = async ({ name, password, again }) => {
    if (password !== again) throw new Error("The two passwords differ.");
    await api("POST", "/password", { link, name, password });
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
