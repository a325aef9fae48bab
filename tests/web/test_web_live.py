import base64
import ssl

import cv2
import numpy as np
import pytest
from film.stage_films import stretch, window

from hemoscope.drawing.optics import as_jpeg
from hemoscope.drawing.video import write_video
from hemoscope.film.analyzer import Analyzer
from hemoscope.images.array import ArrayPicture
from hemoscope.images.jpeg import with_comment
from hemoscope.web import camera_folder, phones, tls
from hemoscope.web.analysis import analyze_next
from hemoscope.web.camera_folder import CameraFolder
from hemoscope.web.settings import Settings


@pytest.fixture(autouse=True)
def real_models(service):
    service._analyzer = Analyzer(threads=1)


def drain(service):
    while analyze_next(service.store, service.analyzer):
        pass


def new_case(client, specimen="S1", **more):
    return client.post("/cases", data={"specimen_id": specimen}, **more).json()["id"]


def files_of(client, case_id):
    return [field["file"] for field in client.get(f"/cases/{case_id}/review").json()["fields"]]


def two_stops(tmp_path, suffix="mp4", fps=10):
    return write_video(tmp_path / f"film.{suffix}", [window(0, 0)] * 4 + [window(300, 200)] * 4, fps).read_bytes()


def test_an_uploaded_videos_views_are_the_cases_photos(service, client, tmp_path):
    photo = ("files", ("a.jpg", as_jpeg(window(0, 0, seed=1), 92)))
    case_id = new_case(client, files=[photo, ("files", ("film.mp4", two_stops(tmp_path)))])
    drain(service)
    case = client.get(f"/cases/{case_id}").json()
    assert (case["status"], case["photos"]) == ("done", 3)
    assert [name[:13] for name in files_of(client, case_id)] == ["a.jpg", "film.mp4 [0:0", "film.mp4 [0:0"]
    assert service.store.case(case_id).result.film.cells.repeat.sum() > 5
    assert "Kept 2 views of the video film.mp4" in client.get(f"/cases/{case_id}/trail").text


@pytest.mark.parametrize(("share", "status", "views"), [(0.5, "done", 1), (0.001, "failed", 0)])
def test_a_damaged_video_stays_listed_with_its_cause(service, client, tmp_path, share, status, views):
    content = two_stops(tmp_path, "avi", fps=2)
    case_id = new_case(client, files={"files": ("film.avi", content[: int(share * len(content))])})
    drain(service)
    review = client.get(f"/cases/{case_id}/review").json()
    assert (review["status"], len(review["fields"])) == (status, 1 + views)
    assert "cut short" in review["fields"][0]["refusal"]["detail"]


def look_at(client, case_id, camera, frames):
    """As the page does. Gives the replies to the full frames."""
    path, held, looks = f"/cases/{case_id}/cameras/{camera}", None, []
    for number, frame in enumerate([*frames, *frames[-1:] * 40]):
        jpeg = as_jpeg(frame, 92)
        replies = [client.post(f"{path}/preview", files={"preview": jpeg}, data={"seconds": number / 10}).json()]
        if replies[0]["wanted"]:
            replies.append(client.post(f"{path}/frame", files={"frame": jpeg}).json())
            looks.append(replies[-1])
        for reply in replies:
            if reply["keep_held"]:
                client.post(f"/cases/{case_id}/photos", files={"files": ("view.jpg", held)})
            held = with_comment(jpeg, reply["hold"]) if reply.get("hold") else held
    return looks


def test_a_camera_that_comes_back_counts_nothing_twice_and_still_shows_the_cells(service, client):
    case_id, frames = new_case(client), [window(0, 0)] * 3 + [window(400, 200)] * 3
    look_at(client, case_id, "first", frames)
    drain(service)
    before = client.get(f"/cases/{case_id}/live").json()
    again = look_at(client, case_id, "after a restart", frames[::-1])
    assert (before["photos"], before["red_cells"] > 80) == (2, True)
    assert client.get(f"/cases/{case_id}/live").json() == before
    assert [(look["hold"], len(look["cells"]) > 40) for look in again] == [(None, True)] * 2


def test_a_blast_is_marked_in_the_reply_to_its_frame(client):
    whole = Analyzer().field(ArrayPicture(stretch()))[1]
    x, y = np.clip(whole.centers()[whole.has_label("blast")][0] - (240, 180), 0, (720, 280)).astype(int)
    look = look_at(client, new_case(client), "camera", [window(x, y)])[0]
    assert [cell["label"] for cell in look["cells"] if cell["suspect"]] == ["blast"]


@pytest.mark.parametrize(("order", "kind", "wanted"), [("full", "white", 100), ("malaria", "red", 500)])
def test_the_order_sets_what_is_counted_toward(client, order, kind, wanted):
    case_id = client.post("/cases", data={"specimen_id": "S1", "order": order}).json()["id"]
    assert client.get(f"/cases/{case_id}/live").json()["goal"] == {"kind": kind, "counted": 0, "wanted": wanted}


def test_bad_frames_are_refused(client):
    path, data = f"/cases/{new_case(client)}/cameras/one", {"seconds": 0}
    assert "cannot be read" in client.post(f"{path}/preview", files={"preview": b"no picture"}, data=data).text
    assert "may have" in client.post(f"{path}/preview", files={"preview": as_jpeg(stretch(), 50)}, data=data).text
    assert client.post(f"{path}/frame", files={"frame": as_jpeg(window(0, 0), 50)}).status_code == 409
    dot = as_jpeg(np.zeros((1, 1, 3), np.uint8), 50)
    assert client.post(f"{path}/preview", files={"preview": dot}, data=data).status_code == 200
    assert client.post("/cases/none/cameras/one/preview", files={"preview": dot}, data=data).status_code == 404


def test_a_cameras_folder_feeds_only_the_case_that_is_open(service, client, tmp_path, monkeypatch):
    monkeypatch.setattr(camera_folder, "_QUIET_S", 0)
    folder, clock = tmp_path / "camera", [0]
    folder.mkdir()
    first, second = new_case(client), new_case(client, "S2")
    assert "--camera-folder" in client.put(f"/cases/{first}/camera-folder").text
    service.camera_folder = CameraFolder(folder, service.store, lambda: None, lambda: clock[0])

    def save(name):
        (folder / name).write_bytes(as_jpeg(window(0, 0), 80))

    save("old.jpg")
    client.put(f"/cases/{first}/camera-folder")
    save("1.jpg"), save("notes.txt"), service.camera_folder.poll(), save("2.jpg")
    client.put(f"/cases/{second}/camera-folder")
    save("3.jpg"), service.camera_folder.poll()
    assert [client.get(f"/cases/{each}/live").json()["folder"]["watching"] for each in (first, second)] == [False, True]
    clock[0] += 1000  # the page was closed without a word
    save("4.jpg"), service.camera_folder.poll()
    drain(service)
    assert (files_of(client, first), files_of(client, second)) == (["1.jpg", "2.jpg"], ["3.jpg"])


@pytest.mark.parametrize(
    ("settings", "obstacle"),
    [
        ({}, "this_computer_only"),
        ({"tls": True}, "this_computer_only"),
        ({"host": "0.0.0.0"}, "no_tls"),
        ({"url": "http://lab.example"}, "no_tls"),
    ],
)
def test_what_keeps_a_phone_away_is_named(monkeypatch, settings, obstacle):
    monkeypatch.setattr(phones, "network_addresses", lambda: ["192.0.2.7"])
    invitation = phones.invitation(Settings(**settings), "abc")
    assert (invitation["obstacle"], invitation["links"]) == (obstacle, [])


def test_the_qr_code_reads_as_the_cases_address(monkeypatch):
    monkeypatch.setattr(phones, "network_addresses", lambda: ["192.0.2.7"])
    (link,) = phones.invitation(Settings(host="0.0.0.0", tls=True), "abc")["links"]
    picture = cv2.imdecode(np.frombuffer(base64.b64decode(link["qr"].split(",")[1]), np.uint8), cv2.IMREAD_GRAYSCALE)
    assert cv2.QRCodeDetector().detectAndDecode(picture)[0] == link["url"] == "https://192.0.2.7:8000/#/live/abc"


def test_the_own_certificate_is_kept_until_the_address_changes(tmp_path, monkeypatch):
    prints = []
    for address in ("192.0.2.7", "192.0.2.7", "192.0.2.8"):
        monkeypatch.setattr(tls, "network_addresses", lambda address=address: [address])
        path = tls.own_certificate(tmp_path)
        ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER).load_cert_chain(path)
        prints.append(tls.fingerprint(path))
    assert prints[0] == prints[1] != prints[2]
