"""A real `hemoscope serve` process on loopback, with a home folder of its own."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import Any, Self

import httpx

HEMOSCOPE = [sys.executable, "-c", "from hemoscope.cli.main import main; main()"]


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as free:
        return int(free.getsockname()[1])


class RunningServer:
    def __init__(self, home: Path, *options: str, database_url: str = "", lis_url: str = "") -> None:
        self.home = home
        self.log = home.with_name(f"{home.name}.log")
        # Nothing of the user's own set-up may be used: not their database, and not their alert addresses.
        own = {name: value for name, value in os.environ.items() if not name.startswith("HEMOSCOPE_")}
        self._environment = own | {"HEMOSCOPE_HOME": str(home), "HEMOSCOPE_DATABASE_URL": database_url}
        self._environment["HEMOSCOPE_LIS_URL"] = lis_url
        port = free_port()
        self.url = f"http://127.0.0.1:{port}"
        self._serve = [*HEMOSCOPE, "serve", "--port", str(port), *options]
        self.token = subprocess.check_output([*HEMOSCOPE, "token", "bench"], env=self._environment, text=True).strip()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()

    def start(self) -> float:
        """Start it, and say how many seconds it took to be ready."""
        began = time.perf_counter()
        with self.log.open("ab") as log:
            self.process = subprocess.Popen(self._serve, env=self._environment, stdout=log, stderr=log)
        with httpx.Client(trust_env=False, timeout=60) as client:
            while self.process.poll() is None and time.perf_counter() - began < 120:
                try:
                    if client.get(f"{self.url}/healthz").is_success:
                        return time.perf_counter() - began
                except httpx.TransportError:
                    time.sleep(0.05)
        self.kill()
        raise RuntimeError(f"the server did not start:\n{self.log.read_text()}")

    def kill(self) -> None:
        """As kill -9 does: it gets no chance to tidy up."""
        self.process.kill()
        self.process.wait()

    def client(self) -> httpx.Client:
        headers = {"Authorization": f"Bearer {self.token}"}
        return httpx.Client(base_url=f"{self.url}/api/v1", headers=headers, timeout=60, trust_env=False)


def finished(client: httpx.Client, case_id: str, timeout_s: float = 120, poll_s: float = 0.1) -> dict[str, Any]:
    """A case once its analysis has ended, or as it stands when the time is up."""
    deadline = time.monotonic() + timeout_s
    while True:
        case: dict[str, Any] = client.get(f"/cases/{case_id}").json()
        if case.get("status") not in ("queued", "running") or time.monotonic() > deadline:
            return case
        time.sleep(poll_s)
