// Photos that wait for the network, on the device's disk. A phone closes a page without asking, even to open its camera.

import { pathOf } from "./api.js";

const TABLE = "batches";
let database = null;

const finished = (request) =>
  new Promise((resolve, reject) => {
    request.onsuccess = () => resolve(request.result);
    request.onerror = () => reject(request.error);
  });

async function table() {
  if (!database) {
    const opening = indexedDB.open("unsent photos");
    opening.onupgradeneeded = () => opening.result.createObjectStore(TABLE, { keyPath: "key" });
    database = finished(opening);
  }
  return (await database).transaction(TABLE, "readwrite").objectStore(TABLE);
}

export async function keep({ key, caseId, userName, files }) {
  const named = files.map((file) => new File([file], pathOf(file))); // a dropped file's folders are not stored with it
  await finished((await table()).put({ key, caseId, userName, files: named }));
}

export async function forget({ key }) {
  if (database) await finished((await table()).delete(key));
}

export async function keptFor(userName) {
  return (await finished((await table()).getAll())).filter((batch) => batch.userName === userName);
}
