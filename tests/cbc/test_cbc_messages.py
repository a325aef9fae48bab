import csv
import json

import pytest

from hemoscope.cbc.screen import screen_cbc

HL7 = [
    "MSH|^~\\&|X||||20240301||ORU^R01|1|P|2.5",
    "PID|1||P7^^^H||Doe^Jo||20200301|F",
    "OBR|1||S1|CBC|||20240301",
    "OBX|1|NM|717-9^HGB^LN||98|g/L|||||F",
    "OBX|2|NM|6690-2^Leukocytes^LN||7.5|10^9/L|||||F",
    "OBX|3|SN|777-3||<^10|10\\S\\9/L|||||F",
    "OBX|4|NM|5821-4^WBC urine||40|/HPF|||||F",
    "OBR|2||S1|DIFF|||20240301",
    "OBX|1|NM|^Neutrophils||60|%|||||F",
    "OBX|2|NM|^Neutrophils||4.5|10*3/uL|||||F",
]
VALUES = {"hb": 98, "wbc": 7.5, "plt": 10, "neut": 4.5, "neut_pct": 60}


@pytest.mark.parametrize("frame", ["{}", "\x0b{}\r\x1c\r"])
@pytest.mark.parametrize("end", ["\r", "\n", "\r\n"])
def test_hl7(frame, end):
    first = end.join(HL7)
    both = frame.format(first) + end + frame.format(first.replace("S1", "S2").replace("|98|", "|120|"))
    one, two = screen_cbc(both.encode()).rows
    assert (one.id, one.patient_id, one.sex, one.age_years, one.values) == ("S1", "P7", "female", 4, VALUES)
    assert (two.id, two.values["hb"]) == ("S2", 120)


def test_a_correction_replaces_a_result_and_a_rerun_is_listed():
    corrected = screen_cbc("\r".join([*HL7[:5], HL7[3].replace("98", "120")[:-1] + "C"]).encode())
    assert corrected.sample().values["hb"] == 120
    rerun = screen_cbc("\r".join([*HL7[:5], HL7[3].replace("98", "120")]).encode())
    assert [row.values["hb"] for row in rerun.rows] == [98, 120]


def test_astm_from_the_wire():
    records = ["H|\\^&|||ABX|||||||P|1|20240301", "P|1||P7||Doe||19840301|M", "O|1|S1", "R|1|^^^WBC^804-5|7,5|1"]
    records += ["R|2|^^^HGB^717-9|14.\x17A0\r\n\x0261|1", "R|3|^^^PLT|-----|1||||X", "L|1"]
    wire = "\x05" + "".join(f"\x02{n % 8}{record}\r\x03C5\r\n" for n, record in enumerate(records, 1)) + "\x04"
    sample = screen_cbc(wire.encode()).sample()
    assert (sample.id, sample.sex, sample.age_years, sample.values) == ("S1", "male", 40, {"hb": 141, "wbc": 7.5})
    assert sample.screen is None


def test_fhir_keeps_patients_apart_and_drops_withdrawn_results():
    def observation(patient, value, status="final"):
        return {
            "resourceType": "Observation",
            "status": status,
            "code": {"coding": [{"code": "718-7"}]},
            "subject": {"reference": f"Patient/{patient}"},
            "valueQuantity": {"value": value, "unit": "g/dL"},
        }

    man = {"resourceType": "Patient", "id": "a", "gender": "male"}
    resources = [man, observation("a", 12.5), observation("b", 14), observation("b", 4, "entered-in-error")]
    bundle = {"resourceType": "Bundle", "entry": [{"resource": resource} for resource in resources]}
    for source in (bundle, json.dumps(bundle).encode(), "\n".join(map(json.dumps, resources)).encode()):
        assert [(row.id, row.sex, row.values["hb"]) for row in screen_cbc(source).rows] == [
            ("a", "male", 125),
            ("b", None, 140),
        ]


def test_fhir_as_xml():
    xml = """<Observation xmlns="http://hl7.org/fhir"><code><coding><code value="718-7"/></coding></code>
        <valueQuantity><value value="7.2"/><unit value="g/dl"/></valueQuantity></Observation>"""
    assert screen_cbc(xml.encode()).sample().values == {"hb": 72}


def test_every_value_of_the_public_messages(data):
    folder, expected = data / "cbc" / "messages", {}
    for line in csv.DictReader((folder / "expected.csv").read_text().splitlines()):
        key = line["analyte"].replace("hgb", "hb").replace("lymph", "lym").removesuffix("_abs").removesuffix("_cv")
        expected.setdefault(line["file"], {})[key] = float(line["value"]) * (10 if line["unit"] == "g/dL" else 1)
    assert sum(map(len, expected.values())) == 89
    for name, values in expected.items():
        assert screen_cbc(folder / name).sample().values == pytest.approx(values)
