"""`hemoscope serve` as a real process, with the shipped models."""

import re

from store.known_cells import photo

from hemoscope_lab.bench import service
from hemoscope_lab.bench.running_server import RunningServer, finished


def test_an_accepted_upload_survives_kill_9_and_the_log_names_no_patient(tmp_path):
    files = [("files", (f"SECRET-{n}.jpg", photo())) for n in range(8)] + [("files", ("SECRET.jpg", b"junk"))]
    with RunningServer(tmp_path / "home") as server, server.client() as client:
        case_id = client.post("/cases", files=files, data={"patient_id": "SECRET"}).json()["id"]
        server.kill()
        server.start()
        case = finished(client, case_id)
    assert (case["status"], len(case["result"]["fields"])) == ("done", 9)
    assert re.search(rf"{server.url}/#/setup/\S+", server.log.read_text())
    assert "SECRET" not in server.log.read_text()


def test_no_case_is_lost_or_doubled_when_kills_fall_among_uploads(database_url):
    figures = service.kills(clients=3, seconds=1.5, kills=1, pause_s=0.3, database_url=database_url)
    assert figures["accepted"] > 0
    assert (figures["lost"], figures["doubled"], figures["different_results"]) == (0, 0, 1)
