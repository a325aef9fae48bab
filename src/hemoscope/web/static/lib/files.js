// Choosing files: by dropping, from a folder, or with a phone's camera.

import { pathOf } from "./api.js";
import { attempt, button, h, toast } from "./dom.js";

const COUNT_FILE = /\.(csv|tsv|txt|xls[xmb]?|ods|hl7|astm|(nd)?json)(\.gz)?$/i;
const natural = new Intl.Collator("en", { numeric: true });
const inOrder = (files) =>
  files.filter((file) => !file.name.startsWith(".")).sort((a, b) => natural.compare(pathOf(a), pathOf(b)));

/** Tell the files that may hold a blood count from the photos that they came with. */
export function byKind(files) {
  const isCount = (file) => COUNT_FILE.test(file.name);
  return { counts: files.filter(isCount), photos: files.filter((file) => !isCount(file)) };
}

function hand(files, take) {
  const visible = inOrder(files);
  if (visible.length) attempt(() => take(visible));
  else toast("There is no file in that.", "error");
}

export function fileButton(text, take, attributes = {}, style = "") {
  const input = h("input", { type: "file", hidden: true, "aria-label": text, ...attributes });
  input.addEventListener("change", () => {
    const files = [...input.files];
    input.value = "";
    if (input.parentNode === document.body) input.remove();
    if (files.length) hand(files, take);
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
    cameraButton(take),
  ];
}

export function cameraButton(take) {
  return fileButton("Take a photo", take, { accept: "image/*", capture: "environment" }, ".touch-only");
}

/** Let files and folders be dropped on an element. Of two such elements, the inner one takes them. */
export function acceptDrops(element, take) {
  element.addEventListener("dragover", (event) => {
    if (!event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    element.classList.add("dropping");
  });
  element.addEventListener("dragleave", () => element.classList.remove("dropping"));
  element.addEventListener("drop", (event) => {
    element.classList.remove("dropping");
    if (event.defaultPrevented) return;
    event.preventDefault();
    const items = [...event.dataTransfer.items].filter((item) => item.kind === "file");
    const found = items.map((item) =>
      item.webkitGetAsEntry() ? filesUnder(item.webkitGetAsEntry()) : item.getAsFile(),
    );
    if (items.length) attempt(async () => hand((await Promise.all(found)).flat(), take));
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

/** A file dropped where nothing takes it would otherwise replace the page. */
export function refuseStrayDrops() {
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    if (event.defaultPrevented || !event.dataTransfer.types.includes("Files")) return;
    event.preventDefault();
    toast("Nothing here takes files. Photos go to New case, and a day’s counts to CBC lists.", "error");
  });
}
