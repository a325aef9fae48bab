"""What a lab's staff do: at the browser, and as a colleague who works on the same cases meanwhile."""

import time

import pytest
from playwright.sync_api import expect
from store.known_cells import IDS, photo

PASSWORD = "a long enough password"
LAPTOP = {"viewport": {"width": 1366, "height": 768}}
PHONE = {"viewport": {"width": 390, "height": 780}, "has_touch": True, "is_mobile": True}
on_a_phone = pytest.mark.parametrize("visitor", [PHONE], indirect=True, ids=["phone"])
NORMAL, CRITICAL = "6.1,138,250", "6.1,40,250"

_DROP = """(element, files) => {
  const dataTransfer = new DataTransfer();
  for (const [name, bytes] of files) dataTransfer.items.add(new File([new Uint8Array(bytes)], name));
  element.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""


def counts(*rows):
    """A CBC file. Each row is a sample's id and its WBC, Hb and platelets."""
    lines = [f"{sample},40,F,{values}" for sample, values in rows]
    return "\n".join(["Sample ID,Age,Sex,WBC (10^9/L),Hb (g/L),PLT (10^9/L)", *lines]).encode()


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def record_call(page, told="Dr Grey, ward 4"):
    page.get_by_label("Who was told").fill(told)
    press(page, "Record the call")


def choose(page, label, *contents, suffix="jpg"):
    files = [{"name": f"{n}.{suffix}", "mimeType": "text/plain", "buffer": each} for n, each in enumerate(contents)]
    page.locator(f"input[aria-label='{label}']").last.set_input_files(files)


def drop(target, files):
    target.evaluate(_DROP, [[name, list(content)] for name, content in files.items()])


def gallery(page, name):
    return page.get_by_role("listbox", name=name, exact=True).get_by_role("option")


def open_case(page, case_id, *, watching=True):
    """Without `watching`, the page learns of a colleague's change only when it collides with one."""
    if not watching:
        seen = page.request.get(f"/api/v1/cases/{case_id}/revision").text()
        page.route("**/revision", lambda route: route.fulfill(body=seen))
    page.goto(f"/#/cases/{case_id}")
    expect(page.locator(".tile").first).to_be_visible()


def lose_first_reply(page, pattern):
    def lose(route):
        route.fetch()
        route.abort()

    page.route(pattern, lose, times=1)


class Colleague:
    def __init__(self, api):
        self.api = api

    def get(self, path):
        return self.api.get(path).raise_for_status().json()

    def cases(self):
        return self.api.post("/worklist", json={"view": "all"}).json()["cases"]

    def case(self, *photos, cbc=None, **details):
        files = [("files", (f"{n}.jpg", each)) for n, each in enumerate(photos or [photo(0)])]
        files += [("cbc", ("cbc.csv", cbc))] if cbc else []
        case_id = self.api.post("/cases", files=files, data=IDS | details).raise_for_status().json()["id"]
        self.analyzed(case_id)
        return case_id

    def analyzed(self, case_id):
        while self.get(f"/cases/{case_id}")["status"] in ("queued", "running"):
            time.sleep(0.02)
        return self.review(case_id)

    def list(self, *rows, name="day.csv", **form):
        reply = self.api.post("/cbc-lists", files={"file": (name, counts(*rows))}, data=form)
        return reply.raise_for_status().json()["id"]

    def review(self, case_id):
        return self.get(f"/cases/{case_id}/review")

    def change(self, case_id, part, method="POST", **body):
        path = f"/cases/{case_id}/{part}?revision={self.get(f'/cases/{case_id}/revision')}"
        return self.api.request(method, path, json=body).raise_for_status().json()

    def cells(self, case_id, key):
        return [cell["id"] for cell in self.get(f"/cases/{case_id}/galleries/{key}")["cells"]]

    def actions(self, case_id):
        return [entry["action"] for entry in self.get(f"/cases/{case_id}/trail")]
