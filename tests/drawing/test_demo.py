import json

import pytest

from hemoscope.cli.main import run
from hemoscope.drawing.sample import WHITE_CELLS


def test_the_demo_finds_what_was_drawn_and_says_that_it_is_drawn(tmp_path, capsys):
    assert run(["demo", "--out", str(tmp_path)]) == 0
    printed = capsys.readouterr().out
    assert "This film is drawn" in printed and str(tmp_path / "report.html") in printed
    assert "This film is drawn" in (tmp_path / "report.html").read_text()

    result = json.loads((tmp_path / "result.json").read_text())
    assert all(field["usable"] for field in result["fields"])
    assert result["differential"]["total"] == pytest.approx(sum(WHITE_CELLS.values()), rel=0.1)
    assert result["level"] == "urgent" and result["cbc"]
    assert "blast" in {finding["code"] for finding in result["findings"]}


def test_the_demo_replaces_nobody_elses_report(tmp_path, capsys):
    (tmp_path / "report.html").write_text("mine")
    assert run(["demo", "--out", str(tmp_path)]) == 2
    assert "report.html" in capsys.readouterr().err
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]
