import json

import hl7
import pytest
from links.peers import fhir_lis, mllp_lis

from hemoscope.core.errors import InputError
from hemoscope.links.codes import recoded
from hemoscope.links.lis import Lis

HL7 = b"MSH|^~\\&|hemoscope||||2027||ORU^R01|C1|P|2.5.1\rOBR|1|||9^Film^LN\rOBX|1|NM|770-8^Neutrophils^LN||58\r"
REPORT = {
    "resourceType": "DiagnosticReport",
    "identifier": [{"system": "urn:hemoscope:report", "value": "abc"}],
    "contained": [{"code": {"coding": [{"code": "770-8"}]}}],
}
REFUSAL = {"resourceType": "OperationOutcome", "issue": [{"severity": "error", "diagnostics": "Unknown patient"}]}


@pytest.mark.parametrize(
    ("reply", "outcome", "words"),
    [
        ("MSA|AA|{id}", "accepted", ""),
        ("MSA|CA|{id}", "accepted", ""),
        ("MSA|AA|another", "failed", "without acknowledging"),
        (None, "failed", "without acknowledging"),
        ("MSA|AE|{id}|Unknown order", "rejected", "Unknown order (AE)"),
        ("MSA|AR|{id}\rERR||PID^1^3|204^Unknown key^HL70357|E", "rejected", "204 Unknown key"),
        ("MSA|AR", "rejected", "No reason was given (AR)"),
    ],
)
def test_only_its_own_positive_acknowledgment_counts(reply, outcome, words):
    with mllp_lis() as lis:
        lis.replies.append(reply)
        answer = Lis(lis.url).send(HL7)
    assert answer.outcome == outcome and words in answer.reason


@pytest.mark.parametrize(
    ("reply", "outcome", "words"),
    [
        ((201, b""), "accepted", ""),
        ((200, {"entry": [{"response": {"status": "200 OK"}}]}), "accepted", ""),
        ((200, {"entry": [{"response": {"status": "422", "outcome": REFUSAL}}]}), "rejected", "Unknown patient"),
        ((422, REFUSAL), "rejected", "Unknown patient (HTTP 422)"),
        ((200, b"<html>Sign in</html>"), "failed", "not FHIR"),
        ((401, b""), "failed", "401"),
        ((503, b""), "failed", "503"),
    ],
)
def test_a_fhir_server_s_answers(reply, outcome, words):
    with fhir_lis() as lis:
        lis.replies.append(reply)
        answer = Lis(lis.url, "secret").send(json.dumps(REPORT).encode())
    assert answer.outcome == outcome and words in answer.reason
    assert lis.headers["Authorization"] == "Bearer secret"
    request = {"method": "PUT", "url": "DiagnosticReport?identifier=urn:hemoscope:report%7Cabc"}
    assert lis.received[0]["entry"] == [{"resource": REPORT, "request": request}]


@pytest.mark.parametrize("url", ["lis:2575", "mllp://lis", "mllp://lis:x", "ftp://lis/", "http://lis.example/fhir"])
def test_a_wrong_address_is_refused_at_the_start(url):
    with pytest.raises(InputError, match="HEMOSCOPE_LIS_URL"):
        Lis(url)


def test_a_password_is_never_shown():
    lis = Lis("https://lab:secret@lis.example/fhir?key=secret", "secret")
    assert lis.address == "https://lis.example/fhir" and "secret" not in repr(lis)


def test_the_lab_s_codes_come_first_and_ours_stay():
    message = hl7.parse(recoded(HL7, "hl7", {"770-8": "NEUT"}).decode())
    assert str(message.segment("OBX")[3]) == "NEUT^Neutrophils^L^770-8^Neutrophils^LN"
    assert message["OBR.4"] == "9" and message["MSH.10"] != "C1"
    assert recoded(HL7, "hl7", {"other": "X"}) == HL7
    report = json.loads(recoded(json.dumps(REPORT).encode(), "fhir", {"770-8": "NEUT"}))
    assert [each["code"] for each in report["contained"][0]["code"]["coding"]] == ["NEUT", "770-8"]
