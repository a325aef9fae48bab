"""Tables as labs save them give the clean table's values, or a message that names the cause."""

import gzip
import io

import polars as pl
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.errors import InputError

CLEAN = [{"hb": 135.0, "wbc": 7.5, "plt": 250.0}, {"hb": 62.0, "wbc": 0.9, "plt": 20.0}]


def screened(text, **options):
    return screen_cbc(text.encode(), name="day.csv", **options)


def values(text, **options):
    return [row.values for row in screened(text, **options).rows]


def workbook(**sheets):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for line, row in enumerate(rows):
                sheet.write_row(line, 0, row)
    return content.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "Hb,WBC,PLT\n13.5,7.5,250\n6.2,0.9,20\n",
        "\ufeffhgb\twbc\tplatelets\r\n135\t7500\t250000\r\n62\t900\t20000\r\n",
        "Hb,WBC,PLT\r13.5,7.5,250\r6.2,0.9,20",
        "sep=;\nHämoglobin;Leukozyten;Thrombozyten\n13,5;7,5;250\n6,2;0,9;20\n",
        "Hemoglobina;Leucócitos;Plaquetas\n13,5;7.500;250.000\n6,2;900;20.000\n",
        'Hb (gm%),TLC (/cumm),Platelet Count (/cumm)\n13.5,"7,500","2,50,000"\n6.2,900,"20,000"\n',
        "Hb,Total WBC count,Platelets\n13.5,7500,2.5\n6.2,900,0.2\n",
        "Hb [g/L]|WBC [×10⁹/L]|PLT [G/L]\n135|7.5|250\n62|0.9|20\n",
        "HGB(g/dL),WBC(10^2/uL),PLT(10^4/uL)\n13.5,75,25\n6.2,9,2\n",
        "Daily report\nWard 3, hemoglobin clinic\n\nHb,WBC,PLT\n\n13.5,7.5,250\n,,\n6.2,0.9,20\nPrinted by: lab\n",
        "Hb,WBC,PLT\ng/dL,10^3/µL,10^3/µL\n12-16,4-10,150-400\n13.5,7.5,250\nHb,WBC,PLT\n6.2,0.9,20\n",
        "Hb,WBC,PLT\n 13.5 , 7.5 H,250\n6.2 L,0.9!,20-\n",
        "Hb,WBC,PLT\n13.5 g/dL,7.5 10^9/L,250 K/uL\n62 g/L,900/uL,20 x10^9/L\n",
        "Hb,Unit,WBC,Unit,PLT\n13.5,g/dL,7.5,G/L,250\n62,g/L,900,/uL,20\n",
        'Name,Hb,WBC,PLT\n5\'11" tall,13.5,7.5,250\n"B, C",6.2,0.9,20\n',
        "ID,Hb,WBC,PLT,HbA1c (%),WBC (urine)\nA,13.5,7.5,250,5,0\nB,6.2,0.9,20,6,3\nMean,9.8,4.2,135,,\n",
        "Hb,WBC,PLT,\n-,-,-,\n13.5,7.5,250,1\n6.2,0.9,20,2\n",
        "Hb    WBC   PLT\n13.5  7.5   250\n6.2   0.9   20\n",
        "Sample ID,Test,Result,Units\nA,HGB,13.5,g/dL\nA,Sodium,140,mmol/L\nA,WBC,7.5,10^9/L\nA,PLT,250,\n"
        "B,HGB,62,g/L\nB,WBC,0.9,10^9/L\nB,PLT,20,\n",
        "Test,Unit,A,B,Reference\nHb,g/dL,13.5,6.2,12-16\nWBC,10^9/L,7.5,0.9,4-10\nPLT,10^9/L,250,20,150-400\n",
    ],
)
def test_layouts(text):
    assert values(text) == CLEAN


def test_gzip_frames_dicts_and_json():
    columns = {"Hb": [13.5, 6.2], "WBC": [7.5, 0.9], "PLT": [250, 20]}
    frame = pl.DataFrame(columns)
    zipped = gzip.compress(frame.write_csv().encode())
    for source in (
        columns,
        frame,
        frame.to_dicts(),
        zipped,
        frame.write_json().encode(),
        frame.write_ndjson().encode(),
    ):
        assert [row.values for row in screen_cbc(source).rows] == CLEAN
    assert screen_cbc({"hb": "13,5", "wbc": 7.5, "plt": 250, "mcv": float("nan")}).sample().values == CLEAN[0]


def test_workbook_with_a_cover_two_days_and_percent_cells():
    header = ["ID", "Hb", "WBC", "HCT (%)", "Neut %", "Lymph %"]
    day = [["Hematology"], [], header, ["007", 13.5, 7.5, 0.41, 0.6, 0.3]]
    result = screen_cbc(workbook(Cover=[["Our lab"]], Mon=day, Tue=[header, [8, 12, 6, 0.36, 0.5, 0.4]]))
    assert [row.id for row in result.rows] == ["007", "8"]
    assert result.rows[0].values == {"hb": 135, "wbc": 7.5, "hct": 41, "neut_pct": 60, "lym_pct": 30}


@pytest.mark.parametrize(
    ("header", "role"),
    [
        *[(name, "neut_pct") for name in ("NEUT%", "NE %", "%N", "Gran%", "Neutrophils (%)", "neutrophils_percent")],
        *[(name, "neut") for name in ("NEU#", "ANC", "Absolute Neutrophil Count", "NEUT (10^3/uL)", "NEUTn")],
        *[(name, "wbc") for name in ("White Blood Cells", "WBC x10^9/L", "wbcCount", "Leukocytes [#/volume] in Blood")],
        ("RDW (fL)", "rdw_sd"),
        ("RDW-CV", "rdw"),
        ("MXD%", "mixed_pct"),
        ("PCT", "plateletcrit"),
        ("Mean corpuscular hemoglobin concentration (MCHC)", "mchc"),
        *[
            (name, None)
            for name in ("HbA1c", "HbA2", "HbF", "WBC flag", "RET-He", "PCT (ng/mL)", "*ALY#", "WBC-N", "Month")
        ],
    ],
)
def test_headers(header, role):
    assert Headers().analyte(header) == role


def test_identities_settle_what_size_cannot():
    assert values("Hb,HCT,WBC\n" + "8.4,0.41,7\n" * 5)[0] == {"hb": pytest.approx(135.3, abs=0.1), "hct": 41, "wbc": 7}
    assert values("Hb,HCT,WBC\n" + "8.4,26,7\n" * 5)[0]["hb"] == 84
    lone = screened("Hb,HCT,WBC\n8.4,41,7\n").sample()
    assert (lone.values["hb"], "mmol/L" in lone.problems[0]) == (84, True)
    assert values("WBC,Neutrophil,Lymphocyte\n8,60,30\n")[0] == {"wbc": 8, "neut_pct": 60, "lym_pct": 30}
    assert values("WBC,Neutrophil,Lymphocyte\n8,4.8,2.4\n")[0] == {"wbc": 8, "neut": 4.8, "lym": 2.4}
    assert values("WBC,Neutrophil,Lymphocyte\n8000,4800,2400\n")[0] == {"wbc": 8, "neut": 4.8, "lym": 2.4}


def test_an_assumed_unit_is_said_and_can_be_changed():
    assert "Hb in g/dL" in " ".join(screened("Hb,WBC\n8,7\n").notes)
    assert values("Hb,WBC\n8,7\n", units={"hb": "mmol/L"})[0]["hb"] == 128.88


@pytest.mark.parametrize("cell", ["----", "*0000", "++++", "clotted", "-7", "0", "1350", "1e999", "13.5.1"])
def test_a_bad_cell_is_a_problem_on_its_row_and_no_diagnosis(cell):
    good, bad, _ = screened(f"Hb,WBC,PLT\n13.5,7.5,250\n{cell},7.5,250\n14,6,200\n").rows
    assert (good.screen, good.problems) == ("normal", ())
    assert (bad.screen, "hb" in bad.values) == (None, False)
    assert "Hemoglobin" in bad.problems[0]
    assert bad.level in ("review", "urgent")


@pytest.mark.parametrize("row", ["13.5,7500,250000", "135,7.5,250000", "135,7500,250", "0,0,0", "135,7500,250,000"])
def test_a_slip_of_unit_or_an_empty_run_is_no_diagnosis(row):
    text = f"Hb (g/L),WBC (/uL),PLT (/uL)\n140,6000,200000\n{row}\n150,5000,300000\n"
    assert [sample.screen for sample in screened(text).rows] == ["normal", None, "normal"]


def test_a_censored_value_stands_at_its_limit():
    low, high = screened("Hb,WBC,PLT\n13,<0.1,200\n13,>440,200\n").rows
    assert (low.values["wbc"], low.level, high.values["wbc"], high.level) == (0.1, "urgent", 440, "urgent")
    assert "<0.1" in low.problems[0]
    assert any("Critical: WBC >440" in finding.text for finding in high.findings)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", "empty"),
        ("Hb,WBC\n", "no samples"),
        ("foo,bar\n1,2\n", "'foo', 'bar'.*--column"),
        ("Hb,WBC,PLT\n13,5,7,5,250\n", "more cells than there are headers"),
        ("H\0b\0,\0", "utf-16"),
        ("PK\x03\x04 cut short", "damaged"),
        ('{"hb": ', "broken JSON"),
    ],
)
def test_unreadable_files_name_the_cause(text, words):
    with pytest.raises(InputError, match=f"day.csv: .*{words}"):
        screened(text)


def test_no_patient_is_taken_for_a_footer():
    rows = screened("ID,Hb,WBC\n# 1,5,70\nMax,5,70\nSample B,,\nEnd of report\n").rows
    assert [row.id for row in rows] == ["# 1", "Max", "Sample B"]


def test_own_headers():
    assert values("x;y (g/L)\n7,5;135\n", columns={"x": "wbc", "y": "hb"}) == [{"hb": 135, "wbc": 7.5}]
    with pytest.raises(InputError, match="no column is called 'z'"):
        screened("Hb,WBC\n13,7\n", columns={"z": "plt"})


def test_coded_sex_is_unknown_until_explained():
    text = "Sex,Hb,WBC\n1,12.5,7\n0,12.5,7\n"
    assert [row.sex for row in screened(text).rows] == [None, None]
    assert "--sex-code" in " ".join(screened(text).notes)
    assert [row.screen for row in screened(text, sex_codes={"1": "male", "0": "f"}).rows] == ["anemia", "normal"]


@pytest.mark.parametrize(
    ("header", "cells", "years"),
    [
        ("Age", "6 months", 0.5),
        ("Age (months)", "18", 1.5),
        ("Age", "3y 6m", 3.5),
        ("Age/Sex", "45Y/F", 45),
        ("DOB,Date", "2000-01-01,2020-01-01 08:30", 20),
        ("DOB,Date", "25/12/2000,25-Dec-2010", 10),
        ("DOB,Date", "01/11/2020,2020-12-01", None),
        ("Age", "450", None),
    ],
)
def test_ages(header, cells, years):
    age = screened(f"{header},Hb\n{cells},12\n").sample().age_years
    assert age == (None if years is None else pytest.approx(years, abs=0.01))


PIECES = [
    "Hb",
    "WBC",
    "PLT",
    "Neut",
    "Age",
    "Sex",
    "ID",
    "Test",
    "Result",
    "g/dL",
    "%",
    "7,5",
    "13",
    "",
    '"',
    "<1",
    "*",
]


@given(st.lists(st.lists(st.sampled_from(PIECES), max_size=6), max_size=6), st.sampled_from(",;\t"))
def test_any_grid_gives_a_result_or_a_message(rows, separator):
    try:
        result = screened("\n".join(map(separator.join, rows)))
    except InputError as error:
        assert str(error).startswith("day.csv: ")
    else:
        assert all(row.screen or row.problems for row in result.rows)
