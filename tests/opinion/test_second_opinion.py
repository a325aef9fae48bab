import base64
import io
import itertools
import json
from contextlib import ExitStack

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from opinion.stand_in import answers, completion, stand_in
from PIL import Image

import hemoscope
from hemoscope.core.cells import Cells
from hemoscope.core.film import Field, Film
from hemoscope.drawing.field import draw_field
from hemoscope.opinion import client
from hemoscope.opinion.limits import wait_before_retry
from hemoscope.opinion.question import QUESTIONS, opinion_in
from hemoscope.opinion.review import with_second_opinions

RATE_LIMIT = 429, {"error": {"type": "requests", "code": "rate_limit_exceeded", "message": "You exceeded your quota"}}


def gemini(quota, delay="2s"):
    details = [{"violations": [{"quotaId": f"GenerateRequests{quota}PerProject"}]}, {"retryDelay": delay}]
    return {"error": {"code": 429, "message": "Check your plan and billing details", "details": details}}


@pytest.fixture
def waits(monkeypatch):
    waited = []
    monkeypatch.setattr(client.time, "sleep", waited.append)
    return waited


@pytest.fixture
def serve(monkeypatch, waits):
    with ExitStack() as stack:

        def start(*replies, role=""):
            server = stack.enter_context(stand_in(*replies))
            monkeypatch.setenv(f"HEMOSCOPE_LLM_{role}URL", server.url)
            monkeypatch.setenv(f"HEMOSCOPE_LLM_{role}MODEL", role.lower() + "model")
            monkeypatch.setenv("HEMOSCOPE_LLM_KEY", "secret")
            return server

        yield start


def reviewed(labels=("blast",), heat_map=(200, 0, 0), **columns):
    film = Film((Field("Jane Doe/1.jpg"),), Cells.of(len(labels), kind="white", label=list(labels), **columns), {})
    shown = np.full((64, 64, 3), (1, 2, 3), np.uint8), heat_map and np.full((64, 64, 3), heat_map, np.uint8)
    return with_second_opinions(film, lambda _, rows: [shown] * len(rows))


def test_it_is_off_until_configured():
    film = Film((), Cells.of(1, kind="white"), {})
    assert with_second_opinions(film, None) is film


def test_only_the_crop_its_heat_map_and_the_label_are_sent(serve):
    server = serve(answers())
    assert reviewed().opinions[0].verdict == "pass"
    (request,) = server.requests
    assert (request["path"], request["headers"]["Authorization"]) == ("/v1/chat/completions", "Bearer secret")
    system, user = request["body"]["messages"]
    assert all(question in system["content"] for question in QUESTIONS.values())
    assert "Jane" not in json.dumps(request)
    urls = [part["image_url"]["url"] for part in user["content"][1:]]
    images = [Image.open(io.BytesIO(base64.b64decode(url.partition(",")[2]))) for url in urls]
    assert [image.getpixel((0, 0)) for image in images] == [(1, 2, 3), (200, 0, 0)]


@pytest.mark.parametrize("said", list(itertools.product([True, False], repeat=3)))
def test_any_wrong_answer_is_a_shortcut_and_sets_the_flags(serve, said):
    serve(answers(*said))
    film, shortcut = reviewed(), said != (True, False, False)
    assert film.opinions[0].verdict == ("shortcut" if shortcut else "pass")
    assert film.cells.shortcut[0] == film.cells.doubtful[0] == shortcut


def test_a_pass_does_not_clear_the_offline_audit(serve):
    serve(answers())
    assert reviewed(shortcut=True).cells.shortcut.all()


def test_abnormal_cells_go_first_and_repeats_not_at_all(serve, monkeypatch):
    server = serve(answers())
    monkeypatch.setenv("HEMOSCOPE_LLM_MAX_CELLS", "2")
    labels = ["monocyte", "lymphocyte", "blast", "blast"]
    film = reviewed(labels, evidence_inside=[0.9, 0.5, 0.1, 0.9], repeat=[False, False, True, False])
    assert list(film.opinions) == [3, 1]
    assert len(server.requests) == 2


@pytest.mark.parametrize(
    ("reply", "waited"),
    [
        (RATE_LIMIT, [1]),
        ((*RATE_LIMIT, ("Retry-After", "7")), [7]),
        ((429, gemini("PerMinute", "31.5s")), [31.5]),
        ((429, [gemini("PerMinute")]), [2]),
        ((429, b"<html>"), [1]),
    ],
)
def test_a_rate_limit_is_waited_out(serve, waits, reply, waited):
    serve(reply, answers())
    assert reviewed().opinions[0].verdict == "pass"
    assert waits == waited


@pytest.mark.parametrize(
    ("reply", "tries"),
    [
        (RATE_LIMIT, 3),
        ((429, gemini("PerMinute", "40s")), 1),
        ((429, gemini("PerDay")), 1),
        ((429, [gemini("PerDay")]), 1),
        ((429, {"error": {"type": "insufficient_quota", "message": "Rate limit reached"}}), 1),
        ((429, {"error": {"code": "insufficient_quota"}}), 1),
        ((429, {"error": {"code": "credit_balance_exhausted"}}), 1),
        ((429, {"error": {"code": "project_spend_limit_exceeded"}}), 1),
        ((429, {"error": {"code": "organization_usage_limit_exceeded"}}), 1),
    ],
)
def test_the_fallback_takes_over_without_the_primarys_key(serve, reply, tries):
    primary, fallback = serve(reply), serve(answers(), role="FALLBACK_")
    opinions = reviewed(["blast"] * 3).opinions.values()
    assert [(opinion.verdict, opinion.model) for opinion in opinions] == [("pass", "fallback_model")] * 3
    assert len(primary.requests) == tries
    assert "Authorization" not in fallback.requests[0]["headers"]


@pytest.mark.parametrize(
    "reply",
    [
        RATE_LIMIT,
        (429, gemini("PerDay")),
        (401, {"error": {"message": "Incorrect API key: secret"}}),
        (500, b""),
        (307, b"", ("Location", "/elsewhere")),
        (200, b"not JSON"),
        (200, b" " * 2**21),
        (200, {"choices": []}),
        completion(None),
        completion("pass"),
        completion('{"verdict": "pass"}'),
        answers(peak="true"),
        "silence",
    ],
    ids=lambda reply: str(reply)[:40],
)
def test_any_error_is_unavailable(serve, monkeypatch, reply):
    server = serve(reply)
    monkeypatch.setenv("HEMOSCOPE_LLM_TIMEOUT", "0.2" if reply == "silence" else "30")
    film = reviewed(["blast"] * 2)
    assert [opinion.verdict for opinion in film.opinions.values()] == ["unavailable"] * 2
    assert "secret" not in repr(film.opinions)
    assert not film.cells.shortcut.any()
    assert len(server.requests) <= 3
    assert all(request["path"] == "/v1/chat/completions" for request in server.requests)


@pytest.mark.parametrize(("name", "value"), [("MODEL", ""), ("URL", "nowhere"), ("TIMEOUT", "soon"), ("PROXY", "x")])
def test_a_wrong_setting_is_named(serve, monkeypatch, name, value):
    server = serve(answers())
    monkeypatch.setenv(f"HEMOSCOPE_LLM_{name}", value)
    opinion = reviewed().opinions[0]
    assert opinion.verdict == "unavailable"
    assert f"HEMOSCOPE_LLM_{name}" in opinion.reason
    assert not server.requests


def test_proxy_variables_are_ignored(serve, monkeypatch):
    serve(answers())
    with stand_in((500, b"")) as proxy:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert reviewed().opinions[0].verdict == "pass"
    assert not proxy.requests


def test_a_cell_without_a_heat_map_is_not_sent(serve):
    server = serve(answers())
    assert reviewed(heat_map=None).opinions[0].verdict == "unavailable"
    assert not server.requests


KEYS = st.sampled_from(["error", "details", "violations", "retryDelay", "code", "choices", "message", "content"])
LEAVES = st.none() | st.floats() | st.text(max_size=5)


@given(st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3)))
def test_no_document_breaks_the_parsers(document):
    body = json.dumps(document).encode()
    assert opinion_in(body, "model").verdict == "unavailable"
    assert wait_before_retry(body, None, 1) >= 1


@pytest.mark.parametrize(("reply", "verdict"), [(answers(peak=False), "shortcut"), ((500, b""), "unavailable")])
def test_the_verdict_shows_in_a_films_result(serve, reply, verdict):
    serve(reply)
    analysis = hemoscope.analyze_film(draw_field(0, size_px=(480, 360), red_px=36).image)
    (cell,) = [cell for cell in analysis.to_dict()["fields"][0]["cells"] if "second_opinion" in cell]
    assert (cell["kind"], cell["second_opinion"]["verdict"]) == ("white", verdict)
    assert verdict != "shortcut" or (cell["shortcut"] and cell["doubtful"])
    assert f"1 {verdict}" in analysis.to_html()
