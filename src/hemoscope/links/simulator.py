"""A made-up analyzer and LIS, to try the links with. Every id begins with SIM-."""

import itertools
import random
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime, timedelta
from pathlib import Path
from typing import Literal

from hemoscope.core.drafts import write_whole
from hemoscope.core.errors import InputError
from hemoscope.links import astm, mllp
from hemoscope.links.wire import Wire

_WAIT_S = 15
_TIME = "%Y%m%d%H%M%S"
_WARDS = ("OPD", "ER", "Medicine", "Surgery", "Maternity")


@dataclass(frozen=True)
class Tube:
    story: str
    hb: float = 14.0
    mcv: float = 89.0
    wbc: float = 7.0
    plt: float = 250.0
    neutrophils_pct: float = 58.0
    flag: str = ""
    stat: bool = False
    specimen_id: str = ""
    patient_id: str = ""
    born: str = "19800115"
    sex: Literal["M", "F"] = "M"
    ward: str = ""
    collected_at: datetime = datetime.min

    @property
    def results(self) -> list[tuple[str, float, str]]:
        """Name, value and unit. They agree with each other, as an analyzer's do."""
        hct, lymphocytes = self.hb / 0.333, 90 - self.neutrophils_pct
        rbc = 10 * hct / self.mcv
        red = [("RBC", rbc, "10*12/L"), ("HGB", self.hb, "g/dL"), ("HCT", hct, "%"), ("MCV", self.mcv, "fL")]
        red += [("MCH", 10 * self.hb / rbc, "pg"), ("MCHC", 33.3, "g/dL"), ("RDW-CV", 13.2, "%")]
        shares = {"NEUT%": self.neutrophils_pct, "LYMPH%": lymphocytes, "MONO%": 7, "EO%": 2.5, "BASO%": 0.5}
        counts = [("WBC", self.wbc, "10*9/L"), *red, ("PLT", self.plt, "10*9/L")]
        return [(name, round(value, 2), unit) for name, value, unit in counts] + [
            (*each, "%") for each in shares.items()
        ]


_BEFORE_BLEEDING = Tube("normal, taken yesterday", hb=15.0, mcv=90)
_AFTER_BLEEDING = Tube("the same patient, with Hb and MCV fallen overnight", hb=10.2, mcv=79)
_NORMAL = Tube("normal")
_ABNORMAL = (
    Tube("platelets 12", plt=12, stat=True),
    Tube("flagged for blasts", hb=7.4, wbc=64, plt=28, neutrophils_pct=12, flag="Blasts?"),
    Tube("platelet clumps", plt=64, flag="PLT Clumps?"),
    Tube("microcytic anemia", hb=9.1, mcv=68),
)


def tubes(seed: int | None = None) -> Iterator[Tube]:
    """Without end. The first eight show each kind of row, and after them nine in ten are normal."""
    chance = random.Random(seed)
    prefix = f"SIM-{chance.randrange(16**4):04X}"
    later = (chance.choice(_ABNORMAL) if chance.random() < 0.1 else _NORMAL for _ in itertools.count())
    for number, tube in enumerate(itertools.chain((_BEFORE_BLEEDING, _NORMAL, *_ABNORMAL, _AFTER_BLEEDING), later), 1):
        patient = 1 if tube is _AFTER_BLEEDING else number
        person = random.Random(f"{prefix}{patient}")
        if tube is _NORMAL:
            tube = Tube(tube.story, chance.uniform(13.3, 15.2), chance.uniform(84, 95), chance.uniform(4.8, 9.5))
            tube = replace(tube, plt=chance.randrange(180, 380), hb=round(tube.hb, 1))
        yield replace(
            tube,
            specimen_id=f"{prefix}-{number:03}",
            patient_id=f"{prefix}-P{patient}",
            born=f"{person.randrange(1950, 2000)}{person.randrange(1, 13):02}{person.randrange(1, 29):02}",
            sex=person.choice(("M", "F")),
            ward=person.choice(_WARDS),
            collected_at=datetime.now() - timedelta(hours=20 if tube is _BEFORE_BLEEDING else 0),
        )


def hl7_order(tube: Tube) -> bytes:
    return _hl7(
        tube,
        "ORM^O01",
        f"PID|1||{tube.patient_id}||Simulated^Patient {tube.patient_id.rpartition('P')[2]}||{tube.born}|{tube.sex}",
        f"PV1|1|I|{tube.ward}",
        f"ORC|NW|{tube.specimen_id}|||||^^^^^{'S' if tube.stat else 'R'}",
        f"OBR|1|{tube.specimen_id}||58410-2^CBC^LN|||{tube.collected_at:{_TIME}}",
    )


def hl7_result(tube: Tube) -> bytes:
    results = [f"NM|{name}^{name}||{value:g}|{unit}|||||F" for name, value, unit in tube.results]
    results += [f"IS|{tube.flag}^{tube.flag}||T|||A|||F"] * bool(tube.flag)
    return _hl7(
        tube,
        "ORU^R01",
        f"PID|1||{tube.patient_id}||||{tube.born}|{tube.sex}",
        f"OBR|1||{tube.specimen_id}|58410-2^CBC^LN|||{tube.collected_at:{_TIME}}",
        *(f"OBX|{number}|{result}" for number, result in enumerate(results, 1)),
    )


def astm_result(tube: Tube) -> bytes:
    results = [f"^^^{name}|{value:g}|{unit}||||F" for name, value, unit in tube.results]
    results += [f"^^^{tube.flag}|300|||A||F"] * bool(tube.flag)
    return _lines(
        f"H|\\^&|||Simulator|||||||P|LIS2-A2|{datetime.now():{_TIME}}",
        f"P|1||{tube.patient_id}||||{tube.born}|{tube.sex}{'|' * 17}{tube.ward}",
        f"O|1|{tube.specimen_id}||^^^CBC|{'S' if tube.stat else 'R'}||{tube.collected_at:{_TIME}}",
        *(f"R|{number}|{result}" for number, result in enumerate(results, 1)),
        "L|1|N",
    )


def _hl7(tube: Tube, kind: str, *segments: str) -> bytes:
    sent, control_id = f"{datetime.now():{_TIME}}", f"{kind[:3]}{tube.specimen_id.removeprefix('SIM')}"
    return _lines(f"MSH|^~\\&|Simulator||hemoscope||{sent}||{kind}|{control_id}|P|2.5.1", *segments)


def _lines(*lines: str) -> bytes:
    return "".join(f"{line}\r" for line in lines).encode()


def exchange(wire: Wire, message: bytes) -> bool:
    """Send an HL7 message, and say whether it was accepted."""
    wire.send(mllp.block(message), within_s=_WAIT_S)
    return b"MSA|AA|" in mllp.read_block(wire, within_s=_WAIT_S, max_bytes=1 << 16)


@contextmanager
def analyzer(link: Literal["mllp", "astm"], port: int) -> Iterator[Callable[[Tube], bool]]:
    """Gives a function that sends a tube, and says whether it was acknowledged. Only ever to this machine."""
    try:
        with socket.create_connection(("127.0.0.1", port), _WAIT_S) as connection:
            wire = Wire(connection)
            if link == "astm":
                yield lambda tube: astm.send(wire, astm_result(tube))
            else:
                yield lambda tube: exchange(wire, hl7_order(tube)) and exchange(wire, hl7_result(tube))
    except (ConnectionError, TimeoutError, EOFError) as error:
        raise InputError(f"port {port} does not answer: start `hemoscope serve --{link}-port {port}`") from error


def write_file(folder: Path, tube: Tube) -> bool:
    write_whole(folder / f"{tube.specimen_id}.astm", astm_result(tube))
    return True
