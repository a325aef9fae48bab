import csv
import json
import zipfile

import polars as pl
import pytest

from hemoscope.cbc.screen import screen_cbc
from hemoscope.cli.main import run

DAY = """ID,Ward,level,Hb,WBC,PLT,=Note
007,[/b]\x1b[2J,2,14,7,250,-3.5
=1+1,<script>x</script>,3,7.5,60,20,@SUM(A1)
C,Ü,4,10.5,7,300,
"""


@pytest.fixture
def day(tmp_path):
    (tmp_path / "day.csv").write_text(DAY, encoding="utf-8")
    return tmp_path / "day.csv"


def written(day, suffix):
    out = day.with_name(f"list{suffix}")
    assert run(["cbc", str(day), "--out", str(out)]) == 0
    return out


def test_json_is_the_python_result_and_writes_nothing(day, capsys):
    assert run(["cbc", str(day), "--json"]) == 0
    assert json.loads(capsys.readouterr().out) == screen_cbc(day).to_dict()
    assert list(day.parent.iterdir()) == [day]


def test_terminal_lists_the_most_urgent_first(day, capsys):
    assert run(["cbc", str(day), "--column", "Ward=id"]) == 0
    shown = capsys.readouterr().out
    assert shown.index("<script>") < shown.index("Ü") < shown.index("[/b]")
    assert "\x1b" not in shown


def test_csv_keeps_own_columns_and_defuses_formulas(day):
    rows = list(csv.DictReader(written(day, ".csv").read_text(encoding="utf-8-sig").splitlines()))
    assert [(row["ID"], row["level"], row["hemoscope_level"], row["'=Note"]) for row in rows] == [
        ("'=1+1", "3", "urgent", "'@SUM(A1)"),
        ("C", "4", "review", ""),
        ("007", "2", "none", "-3.5"),
    ]


def test_excel_holds_text_and_no_formula(day):
    out = written(day, ".xlsx")
    assert pl.read_excel(out)["ID"].to_list() == ["=1+1", "C", "007"]
    assert b"<f>" not in zipfile.ZipFile(out).read("xl/worksheets/sheet1.xml")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_a_worklist_can_be_screened_again(day, suffix):
    assert [row.screen for row in screen_cbc(written(day, suffix)).rows] == ["combination", "anemia", "normal"]


def test_html_escapes_the_files_text(day):
    page = written(day, ".html").read_text(encoding="utf-8")
    assert "<script>" not in page
    assert "&lt;script&gt;" in page


@pytest.mark.parametrize("options", [["--out", "{}"], ["--out", "{}.doc"], ["--unit", "hb"], ["--unit", "hb=fL"]])
def test_a_wrong_call_is_one_line_and_harms_nothing(day, capsys, options):
    assert run(["cbc", str(day), *(option.format(day) for option in options)]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert day.read_text(encoding="utf-8") == DAY
