"""`hemoscope serve` and `hemoscope simulate` as real processes."""

import socket
import subprocess

from links.peers import until

from hemoscope.cli.main import run
from hemoscope_lab.bench.running_server import HEMOSCOPE, RunningServer, free_port


def test_what_was_acknowledged_survives_kill_9_and_the_log_names_no_sample(tmp_path):
    ports = {"--mllp-port": str(free_port()), "--astm-port": str(free_port()), "--watch": str(tmp_path / "in")}
    (tmp_path / "in").mkdir()
    options = [word for pair in ports.items() for word in pair]
    with RunningServer(tmp_path / "home", *options) as server, server.client() as client:
        for link in ports.items():
            subprocess.run([*HEMOSCOPE, "simulate", *link, "--count", "3", "--every", "0"], check=True, timeout=60)
        server.kill()
        server.start()
        until(lambda: client.post("/today", json={}).json()["total"] == 9, 60)
        assert client.get("/alerts").json()["total"] == 3
    assert "SIM-" not in server.log.read_text()


def test_the_simulator_takes_one_link(capsys, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as own:
        assert run(["simulate", "--astm-port", str(own.getsockname()[1]), "--watch", str(tmp_path)]) == 2
    assert "choose one" in capsys.readouterr().err and not list(tmp_path.iterdir())
