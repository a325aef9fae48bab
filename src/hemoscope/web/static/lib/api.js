// The pages use the same API as everyone else, with a session cookie in place of a token.

const ROOT = "/api/v1";
const UNREACHABLE = "The server cannot be reached. Nothing was changed.";

export const apiUrl = (path) => ROOT + path;

/** Send JSON or FormData. Resolves to the reply's JSON; rejects with the server's sentence and `status`. */
export function api(method, path, body, { progress, headers = {}, file = false } = {}) {
  return new Promise((resolve, reject) => {
    const request = new XMLHttpRequest(); // unlike fetch, it reports an upload's progress
    request.open(method, apiUrl(path));
    request.responseType = file ? "blob" : "text";
    const isJson = body !== undefined && !(body instanceof FormData);
    if (isJson) request.setRequestHeader("Content-Type", "application/json");
    for (const header of Object.entries({ "X-Hemoscope-Page": "1", ...headers })) request.setRequestHeader(...header);
    if (progress) request.upload.onprogress = (event) => progress(event.loaded / event.total);
    request.onerror = () => {
      document.body.classList.add("offline");
      reject(new Error(UNREACHABLE));
    };
    request.onload = async () => {
      document.body.classList.remove("offline");
      if (request.status < 300) return resolve(file ? request : JSON.parse(request.response || "null"));
      if (request.status === 401 && path !== "/session") dispatchEvent(new Event("signed-out"));
      const text = file ? await request.response.text() : request.response;
      reject(Object.assign(new Error(sentence(request.status, text)), { status: request.status }));
    };
    request.send(isJson ? JSON.stringify(body) : body);
  });
}

function sentence(status, text) {
  if (status === 413) return "That upload is larger than this server's limit.";
  try {
    return JSON.parse(text).detail;
  } catch {
    return `The server answered ${status}.`;
  }
}

export async function download(path) {
  const request = await api("GET", path, undefined, { file: true });
  const link = document.createElement("a");
  link.href = URL.createObjectURL(request.response);
  link.download = /filename="(.+)"/.exec(request.getResponseHeader("Content-Disposition"))[1];
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** FormData without the empty values. An array repeats its name; a file keeps the folders that it came from. */
export function formData(values) {
  const data = new FormData();
  for (const [name, value] of Object.entries(values)) {
    for (const one of [value].flat()) {
      if (one instanceof File) data.append(name, one, one.droppedPath || one.webkitRelativePath || one.name);
      else if (one != null && one !== "") data.append(name, one);
    }
  }
  return data;
}
