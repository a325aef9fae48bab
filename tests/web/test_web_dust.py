import numpy as np

from hemoscope.drawing.field import draw_field
from hemoscope.film.analyzer import Analyzer
from hemoscope.store.pictures import jpeg
from hemoscope.web.analysis import analyze_next

DUST = np.array([(80, 90), (560, 70), (130, 400), (500, 380)])


def dusty(seed):
    image = draw_field(seed, size_px=(640, 480), red_px=32, crowding=0.15).image
    y, x = np.indices(image.shape[:2])
    spots = (np.hypot(x[..., None] - DUST[:, 0], y[..., None] - DUST[:, 1]) < 4.5).any(axis=2)
    image[spots] = image[spots] * (0.55, 0.3, 0.65)
    return [("files", (f"{seed}.jpg", jpeg(image)))]


def test_dust_goes_as_photos_arrive_one_at_a_time(client, service):
    def on_dust():
        while analyze_next(service.store, analyzer):
            pass
        boxes = np.array([cell["box"] for cell in client.get(f"{case}/photos/0/cells").json() if cell["kind"] != "red"])
        return int((np.linalg.norm((boxes[:, None, :2] + boxes[:, None, 2:]) / 2 - DUST, axis=2) < 5).sum())

    analyzer = Analyzer(threads=1)
    case = "/cases/" + client.post("/cases", files=dusty(0)).json()["id"]
    seen = [on_dust()]
    for seed in range(1, 5):
        assert client.post(f"{case}/photos", files=dusty(seed)).status_code == 202
        seen.append(on_dust())
    assert seen[0] >= 2
    assert seen[-1] == 0
