// The pages use the same API as everyone else, with a session cookie in place of a token.

const ROOT = "/api/v1";
const AWAY = [0, 502, 503, 504]; // no reply, or none from the workbench and its database
const LONGEST_PAUSE_MS = 3000;
const MOST_BROKEN_TRIES = 3;
const UNKNOWN = "It is not known whether this was saved: check before you repeat it.";

/** `waiting` counts the writes that have no answer yet. `signIn()` resolves once an ended session is renewed. */
export const connection = Object.assign(new EventTarget(), { away: false, waiting: 0, signIn: null });

export const apiUrl = (path) => ROOT + path;
export const newKey = () => crypto.getRandomValues(new Uint32Array(4)).join("-");

/** A request that stores nothing: a GET, or a POST of JSON or FormData. Resolves to the reply's JSON. */
export async function ask(path, body) {
  return contentOf(await exchange(body === undefined ? "GET" : "POST", path, body));
}

/**
 * A request that stores something. It is sent again under one key until it is answered, so it takes effect once
 * whichever half of the exchange was lost. `options` may have `key`, `signal`, `progress(share)` and `slow`.
 */
export async function write(method, path, body, { key = newKey(), ...options } = {}) {
  tell({ waiting: connection.waiting + 1 });
  try {
    for (let tries = 0, broken = 0; !options.signal?.aborted; tries++) {
      const reply = await exchange(method, path, body, { key, ...options });
      if (!AWAY.includes(reply.status)) return await contentOf(reply);
      // If the server is there, the request itself is at fault: its file is gone, or too large for a proxy.
      broken = (await send("GET", "/healthz")).status === 200 ? broken + 1 : 0;
      if (broken === MOST_BROKEN_TRIES) throw new Error(`The request keeps breaking off. ${UNKNOWN}`);
      await new Promise((resolve) => setTimeout(resolve, Math.min(LONGEST_PAUSE_MS, 250 * 2 ** tries)));
    }
    throw new Error(`Stopped before the server answered. ${UNKNOWN}`);
  } finally {
    tell({ waiting: connection.waiting - 1 });
  }
}

export async function download(path, body) {
  const reply = await exchange(body === undefined ? "GET" : "POST", path, body, { type: "blob" });
  if (reply.status !== 200) throw await refusal(reply);
  const link = document.createElement("a");
  link.href = URL.createObjectURL(reply.response);
  link.download = /filename="(.+)"/.exec(reply.getResponseHeader("Content-Disposition"))[1];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** FormData without the empty values. An array repeats its name; a file keeps the folders that it came from. */
export function formData(values) {
  const data = new FormData();
  for (const [name, value] of Object.entries(values)) {
    for (const one of [value].flat()) {
      if (one instanceof File) data.append(name, one, pathOf(one));
      else if (one != null && one !== "") data.append(name, one);
    }
  }
  return data;
}

export const pathOf = (file) => file.droppedPath || file.webkitRelativePath || file.name;

/** A request waits while its user signs in again, so the page and what was typed into it stay. */
async function exchange(method, path, body, options = {}) {
  for (;;) {
    const reply = await send(method, apiUrl(path), body, options);
    if (!options.signal?.aborted) tell({ away: AWAY.includes(reply.status) });
    if (reply.status !== 401 || path === "/session" || !connection.signIn) return reply;
    await connection.signIn();
  }
}

/** Resolves to the finished request, whose status is 0 if no reply came. */
function send(method, url, body, { key, signal, progress, slow, type = "text" } = {}) {
  return new Promise((resolve) => {
    const request = new XMLHttpRequest(); // unlike fetch, it reports an upload's progress
    request.open(method, url);
    request.responseType = type;
    const isJson = body !== undefined && !(body instanceof FormData);
    if (isJson) request.setRequestHeader("Content-Type", "application/json");
    if (key) request.setRequestHeader("Idempotency-Key", key);
    request.setRequestHeader("X-Hemoscope-Page", "1");
    if (progress) request.upload.onprogress = (event) => progress(event.loaded / event.total);
    // A network that drops packets gives no error. Files may rightly take long.
    if (!(slow || body instanceof FormData || type === "blob")) request.timeout = 60_000;
    request.onloadend = () => resolve(request);
    signal?.addEventListener("abort", () => request.abort());
    request.send(isJson ? JSON.stringify(body) : body);
  });
}

async function contentOf(reply) {
  if (reply.status < 200 || reply.status >= 300) throw await refusal(reply);
  return JSON.parse(reply.response || "null");
}

/** An error with the server's sentence, its `status`, and whatever else its reply names, such as `cells`. */
async function refusal({ status, response }) {
  const sentences = { 0: "The server cannot be reached.", 413: "That upload is larger than this server’s limit." };
  const { detail, ...named } = await new Response(response).json().catch(() => ({}));
  return Object.assign(new Error(sentences[status] ?? detail ?? `The server answered ${status}.`), named, { status });
}

function tell(state) {
  Object.assign(connection, state).dispatchEvent(new Event("change"));
}
