"""Each result stays with its own patient, tube and run, and keeps what the analyzer said of it."""

import random
from contextlib import suppress

import hl7
import pytest
from racks import FORMATS, as_messages, mindray_hl7, random_rack

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.hl7v2 import messages_in
from hemoscope.cbc.reading.runs import gather
from hemoscope.cbc.reading.segments import Segment
from hemoscope.cbc.reading.sources import read_orders
from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.errors import InputError

PLAIN = {"hb": 141, "wbc": 6.8, "plt": 250}
OBX = ("OBX|1|NM|6690-2^WBC^LN||6.8|10*9/L||N|||F", "OBX|2|NM|718-7^HGB^LN||141|g/L||N|||F")
PLT = "OBX|3|NM|777-3^PLT^LN||{}|10*9/L||{}|||{}"
R = ("R|1|^^^HGB|14.1|g/dL||N||F", "R|2|^^^PLT|250|10*3/uL||N||F")


def message(*lines, number=1, patient="P1", tube="S1", panel="CBC", tail=""):
    head = (f"MSH|^~\\&|||||20260105||ORU^R01|{number}|P|2.5", f"PID|1||{patient}||||19800101|M")
    return "\r".join([*head, f"OBR|1||{tube}|{panel}|||202601050900{tail}", *lines, ""])


def whole(*lines, plt=250, **about):
    return message(*OBX, PLT.format(plt, "N", "F"), *lines, **about)


def astm(sender, *lines, patient="P|1||P1||||19800101|M", order="O|1|S1"):
    return screen_cbc("\r".join([f"H|\\^&|||{sender}", patient, order, *lines, "L|1|N"]).encode())


def read(*messages):
    return screen_cbc("".join(messages).encode())


@pytest.mark.parametrize("format", FORMATS)
def test_random_racks(format):
    for seed in range(8):
        rack = random_rack(seed)
        result = screen_cbc(FORMATS[format](rack))
        assert [(row.id, row.patient_id, row.values) for row in result.rows] == rack.runs, seed
        assert [each.id for each in result.set_aside] == rack.controls, seed


def test_messages_may_be_read_one_at_a_time():
    rack, orders = random_rack(3), []
    for number, sent in enumerate(rack.sent):
        for order in read_orders("\r".join(mindray_hl7(sent)).encode(), Headers()):
            order.message = number
            orders.append(order)
    assert screen_cbc(gather(orders)).rows == screen_cbc(as_messages(mindray_hl7)(rack)).rows


def test_fields_are_split_as_python_hl7_splits_them():
    text = whole(patient=r"A\F\B\S\C\T\D\R\E\E\F~second^^^MR")
    header, body = next(messages_in(text))
    assert Segment(body.split("\r")[0], header.marks).first(3) == hl7.parse(text)["PID.F3.R1.C1"] == "A|B^C&D~E\\F"


def test_a_message_sent_twice_counts_once_and_a_rerun_twice():
    assert len(read(whole(), whole())) == 1
    assert len(read(whole(), whole(number=2))) == 2


def test_one_id_for_two_patients_is_two_samples():
    result = read(message(*OBX), message(PLT.format(9, "N", "F"), number=2, patient="P2"))
    assert [(row.patient_id, row.values.get("plt")) for row in result.rows] == [("P1", None), ("P2", 9)]
    result = read(whole(), message(PLT.format(9, "N", "C"), number=2, patient="P2"))
    assert [row.values["plt"] for row in result.rows] == [250, 9]


def test_a_final_result_replaces_a_preliminary_one():
    assert read(message(*OBX, PLT.format(12, "N", "P")), whole(number=2)).sample().values == PLAIN


@pytest.mark.parametrize("status", "WD")
def test_a_withdrawn_result_is_gone_and_said(status):
    sample = read(whole(plt=12), message(PLT.format("", "", status), number=2)).sample()
    assert (sample.level, "plt" in sample.values) == ("review", False)
    assert "withdrawn" in sample.problems[0]
    result = read(whole(plt=12), whole(number=2).replace("|||F", f"|||{status}"))
    assert (result.rows, result.set_aside[0].reason) == ([], "withdrawn by the sender")


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        (whole("SPM|1|S1||CSF"), "not blood"),
        (whole("SPM|1|S1||258450006^^SCT"), "not blood"),
        (whole(tail="||||||||PLR"), "not blood"),
        (whole(panel="X^Cell count, body fluid"), "not blood"),
        (message("OBX|1|NM|26465-5^WBC^LN||350|/uL|||||F"), "not blood"),
        (message("OBX|1|NM|^WBC-BF||0.35|10*9/L|||||F"), "not blood"),
        (whole("OBX|4|IS|08002^Blood Mode^99MRC||B||||||F"), "not blood"),
        (whole("SPM|1|S1||WB|||||||Q"), "control"),
        (whole(panel="00003^LJ QCR^99MRC"), "control"),
        (whole(tube="BACKGROUNDCHECK"), "blank"),
    ],
)
def test_what_is_no_patients_blood_is_set_aside(text, reason):
    result = read(text, whole(number=2, tube="S2"))
    assert [(row.row, row.id) for row in result.rows] == [(2, "S2")]
    assert reason in result.to_dict()["set_aside"][0]["reason"]


@pytest.mark.parametrize(
    ("line", "flags", "level"),
    [
        ("R|3|^^^^Blasts?|20|||||F", (), "none"),
        ("R|3|^^^^Blasts|20|||||F", (), "none"),
        ("R|3|^^^^Blasts/Abn_Lympho?|100|||||F", ("Blasts/Abn Lympho?",), "review"),
        ("R|3|^^^^NRBC_Present||||A||F", ("NRBC Present",), "review"),
        ("R|3|^^^^WBC_Abn_Scattergram||||A||F", ("WBC Abn Scattergram",), "review"),
        ("R|3|^^^^Anisocytosis||||A||F", ("Anisocytosis",), "none"),
        ("R|3|^^^^NEUT%^1|60|%||W||F", ("Neutrophils unreliable",), "review"),
        ("C|1|I|PLATELET AGGREGATS|I", ("PLATELET AGGREGATS",), "review"),
        ("C|1||No blasts on the last film|G", (), "none"),
    ],
)
def test_astm_flags(line, flags, level):
    sample = astm("XN-10", "R|1|^^^WBC|6.8|10*3/uL||N||F", *R, line).sample()
    assert (sample.flags, sample.level, "blast_pct" in sample.values) == (flags, level, False)
    assert sample.action == ("film" if level == "review" else None)


def test_mindrays_flags():
    lines = ("OBX|4|IS|44017-2^Blasts^LN||T||||||F", "OBX|5|IS|34165-1^Imm Granulocytes?^LN||F||||||F")
    sample = read(message(*OBX, PLT.format(250, "H~A", "F"), *lines, panel="1^Count^99MRC")).sample()
    assert (sample.flags, sample.values) == (("Blasts", "Platelets unreliable"), PLAIN)


@pytest.mark.parametrize(
    ("sender", "line", "wbc", "mark", "level"),
    [
        ("ABX", "R|1|^^^WBC|6.8|1||||N", None, "unusable", "review"),
        ("ABX", "R|1|^^^WBC|6.8|1||||W", 6.8, "unreliable", "review"),
        ("ABX", "R|1|^^^WBC|-----|1||>||X", None, "over_range", "urgent"),
        ("ABX", "R|1|^^^WBC|(212.0)|1||HH||D", 212, None, "urgent"),
        ("ABX", "R|1|^^^WBC|68|4||||F", 6.8, None, "none"),
        ("DxH", "R|1|^^^WBC|6.8^R|10*3/uL|||||F", 6.8, "unreliable", "review"),
        ("DxH", "R|1|^^^WBC|+++++|10*3/uL|||||F", None, "over_range", "urgent"),
        ("DxH", "R|1|^^^UWBC^6690-2|6.8|10*3/uL|||||F", 6.8, None, "none"),
        ("XN-10", "R|1|^^^^WBC^1|----|10*3/uL||A||F", None, "unusable", "review"),
    ],
)
def test_each_makers_marks(sender, line, wbc, mark, level):
    sample = astm(sender, line, *R).sample()
    assert (sample.values.get("wbc"), sample.marks.get("wbc"), sample.level) == (wbc, mark, level)


def test_horibas_molar_units():
    assert astm("ABX", "R|1|^^^HGB|8.4|3||||F").sample().values["hb"] == pytest.approx(135.3, abs=0.1)


def test_age_time_and_ward_come_from_the_records():
    patient = "P|1|||P1|||20251110|F" + "|" * 17 + "^^^NICU"
    sample = astm("XN-10", f"{R[0]}||||20251111091500", patient=patient).sample()
    assert (round(sample.age_years * 365), sample.collected_at, sample.ward) == (1, "2025-11-11T09:15:00", "NICU")
    assert astm("H500", *R, patient="P|1||P1||||^8^M|F").sample().age_years == pytest.approx(8 / 12, abs=1e-4)
    hours = whole("OBX|4|NM|30525-0^Age^LN||20|hr|||||F").replace("19800101", "")
    assert read(hours).sample().age_years == pytest.approx(20 / 8766, abs=1e-5)


def test_a_manual_differential_stands_for_the_analyzers():
    lines = [f"OBX|4|NM|{test}||{value}|{unit}|||||F" for test, value, unit in (
        ("751-8^NEU#", 4.0, "10*9/L"),
        ("753-4^Neutrophils [#/volume] in Blood by Manual count", 0.3, "10*9/L"),
        ("L1^Blasts/100 leukocytes in Blood by Flow", 35, "%"),
    )]  # fmt: skip
    assert read(whole(*lines)).sample().values == PLAIN | {"neut": 0.3, "blast_pct": 35}


def test_fhir_observations_keep_their_own_subjects():
    def observation(patient, value):
        subject = {"contained": [{"resourceType": "Patient", "id": "p", "identifier": [{"value": patient}]}]}
        about = {"resourceType": "Observation", "code": {"text": "Hb"}, "subject": {"reference": "#p"}}
        return {"resource": about | subject | {"valueQuantity": {"value": value, "unit": "g/L"}}}

    bundle = {"resourceType": "Bundle", "entry": [observation("A", 141), observation("B", 141), observation("C", 60)]}
    assert [(row.id, row.values["hb"]) for row in screen_cbc(bundle).rows] == [("A", 141), ("B", 141), ("C", 60)]


def test_one_result_a_row_keeps_runs_corrections_flags_and_fluids():
    text = """Sample ID,Patient ID,Specimen,Test,Result,Unit,Status
        S1,P1,Blood,WBC,6.8,10^9/L,F
        ,,,PLT,250,10^9/L,F
        ,,,WBC,6.8,10^9/L,F
        ,,,PLT,12,10^9/L,F
        ,,,PLT,15,10^9/L,C
        ,P2,,PLT,300,10^9/L,F
        S2,P3,CSF,WBC,120,/uL,F
        S3,P3,Blood,WBC,7,10^9/L,F
        S3,P3,Blood,Blasts?,200,,F"""
    result = screen_cbc(text.encode())
    assert [(row.patient_id, row.values, row.flags) for row in result.rows] == [
        ("P1", {"wbc": 6.8, "plt": 250}, ()),
        ("P1", {"wbc": 6.8, "plt": 15}, ()),
        ("P2", {"plt": 300}, ()),
        ("P3", {"wbc": 7}, ("Blasts?",)),
    ]
    assert [each.id for each in result.set_aside] == ["S2"]


@pytest.mark.parametrize("format", [name for name in FORMATS if name != "FHIR"])
def test_a_damaged_message_gives_a_result_or_a_cause(format):
    rng = random.Random(0)
    for seed in range(6):
        content = bytearray(FORMATS[format](random_rack(seed)))
        for _ in range(8):
            at = rng.randrange(len(content))
            content[at : at + rng.randrange(6)] = rng.choice((b"", b"|", b"^", b"\r", b"\\", b"x"))
        with suppress(InputError):
            assert all(row.screen or row.problems for row in screen_cbc(bytes(content)).rows)
