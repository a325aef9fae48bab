// Choosing files: by dropping, from a folder, or with a phone's camera.

import { attempt, button, h } from "./dom.js";

const natural = new Intl.Collator("en", { numeric: true });
const pathOf = (file) => file.droppedPath || file.webkitRelativePath || file.name;
const inOrder = (files) =>
  files.filter((file) => !file.name.startsWith(".")).sort((a, b) => natural.compare(pathOf(a), pathOf(b)));

export function fileButton(text, take, attributes = {}, style = "") {
  const input = h("input", { type: "file", hidden: true, "aria-label": text, ...attributes });
  input.addEventListener("change", () => {
    const files = inOrder([...input.files]);
    input.value = "";
    if (input.parentNode === document.body) input.remove();
    if (files.length) attempt(() => take(files));
  });
  const choose = () => {
    document.body.append(input); // the button may be redrawn while the camera is open, and the photo must not be lost
    input.click();
  };
  return [button(text, choose, style), input];
}

export function photoButtons(take) {
  return [
    fileButton("Choose photos", take, { multiple: true }),
    fileButton("Choose a folder", take, { webkitdirectory: true }),
    fileButton("Take a photo", take, { accept: "image/*", capture: "environment" }, ".touch-only"),
  ];
}

/** Let files and folders be dropped on an element. */
export function acceptDrops(element, take) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    event.preventDefault();
    element.classList.remove("dropping");
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) =>
      item.webkitGetAsEntry() ? filesUnder(item.webkitGetAsEntry()) : item.getAsFile(),
    );
    if (items.length) attempt(async () => take(inOrder((await Promise.all(found)).flat())));
  });
  return element;
}

export function dropZone(title, hint, buttons) {
  return h(".dropzone", h("strong", title), h("p.muted", hint), h(".row", buttons));
}

async function filesUnder(entry) {
  if (entry.isFile) {
    const file = await new Promise((resolve, reject) => entry.file(resolve, reject));
    return [Object.assign(file, { droppedPath: entry.fullPath.slice(1) })];
  }
  const reader = entry.createReader();
  const files = [];
  for (;;) {
    const entries = await new Promise((resolve, reject) => reader.readEntries(resolve, reject));
    if (!entries.length) return files;
    for (const each of entries) files.push(...(await filesUnder(each)));
  }
}

/** The server takes 1,000 files a request. */
export function inBatches(files, size = 900) {
  return Array.from({ length: Math.ceil(files.length / size) }, (_, i) => files.slice(i * size, (i + 1) * size));
}

/** Warn before the page is closed while `work` is under way. */
export async function withoutLeaving(work) {
  const warn = (event) => event.preventDefault();
  addEventListener("beforeunload", warn);
  try {
    return await work();
  } finally {
    removeEventListener("beforeunload", warn);
  }
}
