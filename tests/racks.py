"""Random racks of tubes, written as each maker's analyzer and each format would send them."""

import json
import random
from dataclasses import dataclass, field

LOINC = {"hb": "718-7", "wbc": "6690-2", "plt": "777-3"}
NAMES = {"hb": "HGB", "wbc": "WBC", "plt": "PLT"}
FEW_VALUES = {"hb": (60, 141, 141), "wbc": (6.8, 6.8, 71.5), "plt": (15, 250, 250)}  # so that many are equal
TIME = "20260105091500"


@dataclass
class Sent:
    tube: str
    patient: str
    values: dict
    status: str = "F"
    control: bool = False
    number: int = 0


@dataclass
class Rack:
    sent: list = field(default_factory=list)
    runs: list = field(default_factory=list)  # (tube, patient, values) as they should come out
    controls: list = field(default_factory=list)


def random_rack(seed):
    rng, rack, queues = random.Random(seed), Rack(), []

    def values():
        return {key: rng.choice(choices) for key, choices in FEW_VALUES.items()}

    for place in range(rng.randint(2, 7)):
        tube, patient = f"47{place}", f"P{rng.randrange(4)}"
        if rng.random() < 0.2:
            queues.append([Sent(f"QC-{place}", "", values(), control=True)])
            continue
        queue = [Sent(tube, patient, values()) for _ in range(rng.choice((1, 1, 2)))]
        if rng.random() < 0.3:
            queue.append(Sent(tube, patient, {"plt": 212}, "C"))
        queues.append(queue)
    while queues := [queue for queue in queues if queue]:  # tubes take turns, as on two analyzers
        sent = rng.choice(queues).pop(0)
        sent.number = len(rack.sent)
        rack.sent.append(sent)
        if sent.control:
            rack.controls.append(sent.tube)
        elif sent.status == "C":
            next(run for run in reversed(rack.runs) if run[0] == sent.tube)[2].update(sent.values)
        else:
            rack.runs.append((sent.tube, sent.patient, dict(sent.values)))
    return rack


def si(key, value):
    return value, "g/L" if key == "hb" else "10*9/L"


def conventional(key, value):
    return (value / 10, "g/dL") if key == "hb" else (value, "10*3/uL")


def time_of(sent):
    return f"{TIME[:-4]}{sent.number:02}00"


def sysmex_astm(sent):
    order = f"O|1||000012^0{sent.number % 10}^      {sent.tube}^B|^^^^WBC|||||||{'NQ'[sent.control]}"
    results = [
        "R|1|^^^^{}^1|{}|{}||N||{}||||{}".format(NAMES[key], *conventional(key, value), sent.status, time_of(sent))
        for key, value in sent.values.items()
    ]
    return ["H|\\^&|||XN-550^00-24||||||||E1394-97", f"P|1|||{sent.patient}", order, *results, "L|1|N"]


def horiba_astm(sent):
    results = [f"R|1|^^^{NAMES[key]}^804-9^1|{value}|2||||{sent.status}" for key, value in sent.values.items()]
    header = f"H|\\^&|||ABX|||||||{'PQ'[sent.control]}|E1394-97|{time_of(sent)}"
    return [header, f"P|1||{sent.patient}", f"O|1|{sent.tube}^01^05||^^^CBC", *results, "L|1|N"]


def beckman_astm(sent):
    results = [
        "R|1|!!!{}!{}|{}|{}|||||{}".format(NAMES[key], LOINC[key], *conventional(key, value), sent.status)
        for key, value in sent.values.items()
    ]
    results += ["R|9|!!!UWBC!6690-2|99.0|10^3/uL|||||F"] * ("wbc" in sent.values)
    header = f"H|\\!~|||DxH|||||LIS||{'PQ'[sent.control]}|LIS2-A|{time_of(sent)}"
    return [header, f"P|1||{sent.patient}", f"O|1|{sent.tube}|00026|!!!CD|R", *results, "L|1|N"]


def hl7_message(sent, kind, *segments):
    results = [
        "OBX|1|NM|{}^{}^LN||{}|{}||N|||{}".format(LOINC[key], NAMES[key], *si(key, value), sent.status)
        for key, value in sent.values.items()
    ]
    header = f"MSH|^~\\&|||||{TIME}||{kind}|{sent.number}|{'PQ'[sent.control]}|2.5"
    return [header, f"PID|1||{sent.patient}^^^^MR", *segments, *results]


def mindray_hl7(sent):
    return hl7_message(sent, "ORU^R01", f"OBR|1||{sent.tube}|00001^Automated Count^99MRC|||{TIME}")


def specimen_first_hl7(sent):
    return hl7_message(sent, "OUL^R22", f"SPM|1|{sent.tube}||WB", "OBR|1|||CBC")


def specimen_last_hl7(sent):
    return [*hl7_message(sent, "ORU^R01", "OBR|1||ORDER1|CBC"), f"SPM|1|{sent.tube}&LAB||BLD"]


def as_messages(write, end="\r"):
    return lambda rack: end.join(line for sent in rack.sent for line in write(sent)).encode()


def on_the_wire(rack):
    def frames(sent):
        return "".join(f"\x02{n % 8}{record}\r\x03C5\r\n" for n, record in enumerate(sysmex_astm(sent), 1))

    return "".join(f"\x05{frames(sent)}\x04" for sent in rack.sent).encode()


def as_fhir(rack):
    def report(sent):
        about = {
            "status": "corrected" if sent.status == "C" else "final",
            "subject": {"identifier": {"value": sent.patient}},
            "specimen": {"identifier": {"value": sent.tube}},
        }
        observations = [
            {"resourceType": "Observation", "id": key, "code": {"coding": [{"code": LOINC[key]}]}, **about}
            | {"valueQuantity": dict(zip(("value", "unit"), si(key, value), strict=True))}
            for key, value in sent.values.items()
        ]
        results = [{"reference": f"#{key}"} for key in sent.values]
        return {"resourceType": "DiagnosticReport", "contained": observations, "result": results, **about}

    return json.dumps({"resourceType": "Bundle", "entry": [{"resource": report(sent)} for sent in rack.sent]}).encode()


FORMATS = {
    "Sysmex ASTM": as_messages(sysmex_astm),
    "Sysmex ASTM on the wire": on_the_wire,
    "Horiba ASTM": as_messages(horiba_astm, "\r\n"),
    "Beckman ASTM": as_messages(beckman_astm),
    "Mindray HL7": as_messages(mindray_hl7),
    "HL7 OUL": as_messages(specimen_first_hl7, "\n"),
    "HL7 ORU with SPM": as_messages(specimen_last_hl7),
    "FHIR": as_fhir,
}
