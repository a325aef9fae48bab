// Building elements. Text only ever becomes text nodes, so nothing that a user typed can become markup.

import { postponed } from "./gestures.js";

/** h("button.primary", {onclick}, "Save"). Children that are null, false or "" are skipped. */
export function h(selector, ...children) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag || "div");
  if (classes.length) element.className = classes.join(" ");
  const attributes = children[0]?.constructor === Object ? children.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (name.startsWith("aria-") && value != null) element.setAttribute(name, value);
    else if (value != null && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...shown(children));
  return element;
}

const shown = (children) => children.flat(Infinity).filter((child) => child != null && child !== false && child !== "");

/** Replace an element's children. The keyboard stays where it was, if that element has a `data-key`. */
export function fill(element, ...children) {
  if (postponed(element, () => fill(element, ...children))) return element;
  const key = element.contains(document.activeElement) && document.activeElement.dataset.key;
  element.replaceChildren(...shown(children));
  if (key) element.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
  return element;
}

/** A button; `style` is a list of classes such as ".primary.small". A failure of `action` is shown as a toast. */
export function button(text, action, style = "", attributes = {}) {
  let busy = false;
  const onclick = async (event) => {
    if (busy) return;
    element.ariaBusy = busy = true;
    await attempt(() => action(event));
    element.ariaBusy = busy = false;
  };
  const key = typeof text === "string" ? text : null;
  const element = h(`button${style}`, { type: "button", onclick, "data-key": key, ...attributes }, text);
  return element;
}

export async function attempt(action) {
  try {
    return await action();
  } catch (error) {
    toast(error.message, "error");
  }
}

export function toast(text, tone = "plain") {
  const toasts = document.getElementById("toasts");
  for (const old of [...toasts.children]) if (old.matches(".plain") || old.textContent === text) old.remove();
  const element = h(`.toast.${tone}`, { onclick: () => element.remove() }, text);
  toasts.append(element);
  toasts.hidePopover?.();
  toasts.showPopover?.(); // shown anew, it lies above any open dialog
  if (toasts.children.length > 3) toasts.firstChild.remove();
  setTimeout(() => element.remove(), tone === "error" ? 12_000 : 2000 + 40 * text.length);
}

export function field(label, input, hint) {
  return h("label.field", h("span", label), input, hint && h("small", hint));
}

/** A form that shows its own errors beside its buttons, and cannot be sent twice at once. `submit` gets its values. */
export function form(submitText, submit, children, otherButtons = []) {
  const problem = h("p.problem", { role: "alert" });
  const send = h("button.primary", { type: "submit" }, submitText);
  const element = h("form", children, h("footer", problem, h(".actions", otherButtons, send)));
  element.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (send.disabled) return;
    send.disabled = true;
    fill(problem);
    try {
      await submit(Object.fromEntries(new FormData(element)));
    } catch (error) {
      if (element.isConnected) fill(problem, error.message).scrollIntoView({ block: "nearest" });
      else toast(error.message, "error");
    }
    send.disabled = false;
  });
  return element;
}

/** A modal dialog. `content` is given the function that closes it. */
export function dialog(title, content, style = "") {
  const close = () => element.close();
  const element = h(`dialog${style}`, { "aria-label": title, onclose: () => element.remove() });
  const dismiss = button("✕", close, ".quiet.dismiss", { "aria-label": "Close" });
  element.append(...shown([h("h2", title), content(close), dismiss]));
  document.body.append(element);
  element.showModal();
  return element;
}

/** `submit(values, signal)` gets a signal that aborts when the dialog closes, so that Cancel ends its retries. */
export function formDialog(title, submitText, children, submit, style = "") {
  const closing = new AbortController();
  const content = (close) => {
    const send = async (values) => {
      await submit(values, closing.signal);
      close();
    };
    return form(submitText, send, children, button("Cancel", close));
  };
  const element = dialog(title, content, style);
  element.addEventListener("close", () => closing.abort());
  return element;
}

/** Each row is a `tr` or a list of its cells' contents. On a phone, a table of the style ".folds" becomes blocks. */
export function table(header, rows, style = "") {
  const cells = (row) =>
    row instanceof Node
      ? row
      : h(
          "tr",
          row.map((cell) => h("td", cell)),
        );
  const head = h(
    "tr",
    header.map((title) => h("th", { scope: "col" }, title)),
  );
  return h(".scrolls", h(`table${style}`, h("thead", head), h("tbody", rows.map(cells))));
}

/** One choice among a few, as pressed buttons. `choices` maps each value to its content. */
export function switcher(label, choices, current, choose, style = ".switcher") {
  const one = ([value, text]) =>
    button(text, () => choose(value), "", { "aria-pressed": value === current, "data-key": `${label} ${value}` });
  return h(style, { role: "group", "aria-label": label }, Object.entries(choices).map(one));
}

/** Run `step` after each pause, while the page is shown, until `signal` aborts or what it shows has been deleted. */
export function repeat(signal, pauseMs, step) {
  const failed = (error) => {
    // Of any other failure, the header already says that the server is away.
    if (error.status === 404 && !signal.aborted) dispatchEvent(new CustomEvent("page-gone", { detail: error }));
  };
  const again = async () => {
    if (signal.aborted) return;
    if (!document.hidden) await step().catch(failed);
    setTimeout(again, pauseMs());
  };
  setTimeout(again, pauseMs());
}
