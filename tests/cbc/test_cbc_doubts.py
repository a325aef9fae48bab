"""A table's oddities lose no row and change no other, and what is in doubt is never called normal."""

import io

import pytest
import xlsxwriter

from hemoscope.cbc.screen import screen_cbc
from hemoscope.core.errors import InputError

A, B = {"hb": 135, "wbc": 7.2, "plt": 250}, {"hb": 130, "wbc": 160, "plt": 9}


def screened(text, **options):
    return screen_cbc(text.encode(), **options)


def by_id(source):
    return {row.id: row.values for row in screen_cbc(source.encode() if isinstance(source, str) else source).rows}


def workbook(*sheets, merged=()):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for cells in merged:
                sheet.merge_range(cells, "")
            for line, row in enumerate(rows):
                for place, cell in enumerate(row):
                    if cell is not None:
                        sheet.write(line, place, cell)
    return content.getvalue()


@pytest.mark.parametrize(
    "text",
    [
        "Sample ID,Hb,WBC,PLT\nA,13.5,7.2,250\n\nSample ID,Hb,PLT,WBC\nB,13,9,160\n",
        "ID,Hb,WBC,PLT\nA,13.5,7.2,250\nAfternoon\nWard,Platelets,Sample No.,Leukocytes,Note,HGB\nICU,9,B,160,x,13\n",
        "ID,Hb,WBC,PLT\n,g/dL,10^9/L,10^9/L\nA,13.5,7.2,250\nID,Hb,WBC,PLT\n,g/L,/uL,/uL\nB,130,160000,9000\n",
        "ID,Hb,WBC,PLT\nA,13.5,7.2,250\n" + "ID,Hb,WBC,PLT\n" * 150 + "ID,PLT,Hb,WBC\nB,9,13,160\n",
        "Sample ID,Red cells,White cells,Platelets\n,Hb,WBC,\nA,13.5,7.2,250\nB,13,160,9\n",
        "Sample,Hb,,WBC,PLT\nID,Result,Unit,,\nA,13.5,g/dL,7.2,250\nB,130,g/L,160,9\n",
        "ID,Today,,,Previous,\n,Hb,WBC,PLT,Hb,PLT\nA,13.5,7.2,250,5,20\nB,13,160,9,14,300\n",
        'ID,Note,Hb,WBC,PLT\nA,"fingerprick,13.5,7.2,250\nB,5" tube,13,160,9\n',
        'ID,Hb,WBC,PLT,Note\nA,13.5,7.2,250,"open\nB,13,160,9,"',
        'ID,Note,Hb,WBC,PLT\nA,"two\nlines",13.5,7.2,250\nB,,13,160,9\n',
        "ID,Hb,UWBC,WBC,PLT,Judgment (WBC)\nA,13.5,9.9,7.2,250,1\nB,13,190,160,9,0\n",
        "Test,A,B,From,To\nHb,13.5,13,12,15\nWBC,7.2,160,4,11\nPLT,250,9,150,450\n",
        "Test,A,B,Basse,Haute\nHb,13.5,13,12,15\nWBC,7.2,160,4,11\nPLT,250,9,150,450\n",
        "Test,A,B\nESR,12,80\nHb,13.5,13\nWBC,7.2,160\nPLT,250,9\n",
        "ID,Hb,WBC,PLT\nA,13.5,7.2,250\nID,Hb,PLT,WBC,37 C\nB,13,9,160,\x1b[0m\n",
        "Title\n" * 100 + "ID,Hb,WBC,PLT\nA,13.5,7.2,250\nB,13,160,9\n",
        "ID,Hb,WBC,PLT" + ",x" * 1996 + "\nA,13.5,7.2,250" + ",1" * 1996 + "\nB,13,160,9" + ",1" * 1996,
    ],
    ids=range(17),
)
def test_every_row_is_read_under_its_own_header(text):
    assert by_id(text) == {"A": A, "B": B}


def test_one_column_too_many_is_refused():
    with pytest.raises(InputError, match="more than 2000 columns"):
        screened("Hb" + ",x" * 2000 + "\n13")


def test_merged_cells_and_sheets_in_another_order():
    rows = [["Daily"], ["Sample ID", "Patient ID", "Hb", "White cells", None], [None, None, None, "WBC", "Neut%"]]
    rows += [["A", "P1", 14, 7, 60], ["B", None, 6.1, 7, 60], ["C", None, 14, 7, 60]]
    result = screen_cbc(workbook(rows, merged=["A1:E1", "A2:A3", "B2:B3", "C2:C3", "D2:E2", "B4:B5"]))
    assert [(row.id, row.patient_id, row.values["hb"]) for row in result.rows] == [
        ("A", "P1", 140),
        ("B", "P1", 61),
        ("C", None, 140),
    ]
    days = [["ID", "Hb", "WBC", "PLT"], ["A", 13.5, 7.2, 250]], [["ID", "PLT", "WBC", "Hb"], ["B", 9, 160, 13]]
    assert by_id(workbook(*days)) == {"A": A, "B": B}


@pytest.mark.parametrize(
    ("encoding", "header", "name"),
    [
        ("cp1252", "Échantillon;Âge;Hémoglobine (g/dL);Leucocytes (10³/µL)", "Hélène"),
        ("cp1252", "ID;Age;Hb;WBC (10³/µL)", "A"),
        ("cp1252", "Probe;Alter;Hämoglobin;Leukozyten", "Müller"),
        ("cp1251", "Образец;Возраст;Гемоглобин;Лейкоциты", "Иванов"),
        ("gbk", "样本号;年龄;血红蛋白;白细胞计数", "王"),
        ("utf-16", "ID;Age;Hb;WBC", "Łukasz"),
        ("utf-16", "Образец;Возраст;Гемоглобин;Лейкоциты", "Иванов"),
    ],
)
def test_excels_text_formats(encoding, header, name):
    sample = screen_cbc(f"{header}\r\n{name};41;13,5;7,2\r\n".encode(encoding)).sample()
    assert (sample.id, sample.age_years, sample.values) == (name, 41, {"hb": 135, "wbc": 7.2})


def test_a_wrong_encoding_loses_no_character():
    with pytest.raises(InputError, match="line 2 is not utf-8"):
        screen_cbc("ID,Hb\né,13".encode("cp1252"), encoding="utf-8")


@pytest.mark.parametrize(
    ("header", "cells", "flags"),
    [
        ("IP ABN(WBC)Neutropenia,IP SUS(PLT)PLT Clumps?", "0,1", ("PLT Clumps?",)),
        ("Q-Flag(Blasts?),Q-Flag(Left Shift?)", "20,120", ("Left Shift?",)),
        ("Flags,Pregnant?", "Blasts?; NRBC?,no", ("Blasts?", "NRBC?")),
        ("WBC/M,PLT flag", "*,L", ("WBC unreliable",)),
        ("Blast flag,Smoker?", "yes,1", ("Blast flag",)),
    ],
)
def test_flag_columns(header, cells, flags):
    sample = screened(f"{header},WBC,Hb,PLT\n{cells},7.2,13.5,250\n").sample()
    assert (sample.flags, sample.values, sample.level) == (flags, A, "review")


def test_controls_have_no_say_in_units_and_people_are_not_controls():
    result = screened("ID,Age,Hb,WBC,PLT\nQC-1,,59,2400,52\nBlank,,0,0,0\nControl 1,40,13.5,7.2,250\n")
    assert ([row.values for row in result.rows], result.sample("row:3").id) == ([A], "Control 1")
    with pytest.raises(InputError, match="quality control"):
        result.sample("QC-1")


@pytest.mark.parametrize(
    ("text", "readings", "level", "kept"),
    [
        ("Hb,WBC,PLT\n24,7.2,250", ("240", "24"), "urgent", False),
        ("WBC,Hb,PLT\n400,12.5,215000", ("400", "0.4"), "urgent", False),
        ("Hb,WBC,PLT\n8.4,7.2,250", ("84", "135.32"), "review", True),
        ("PLT,Hb,WBC\n2.5,13.5,7.2", ("2.5", "250"), "urgent", True),
    ],
)
def test_a_doubtful_unit_names_both_readings(text, readings, level, kept):
    sample = screened(text).sample()
    assert (sample.level, text.partition(",")[0].lower() in sample.values) == (level, kept)
    assert all(f"is {reading}" in sample.problems[0] for reading in readings)


@pytest.mark.parametrize(
    ("text", "hb"),
    [
        ("Hb\n13.5", 135),
        ("Hb,Age\n11,3", 110),
        ("Hb (g/dL)\n8.4", 84),
        ("Hb\n8.4\n14.5", 84),
        ("Hb,HCT\n8.4,26", 84),
        ("Hb,HCT\n24,7.5", 24),
        ("Hb,HCT\n24,72", 240),
    ],
)
def test_a_unit_that_something_settles_is_no_doubt(text, hb):
    sample = screened(text).rows[0]
    assert (sample.values["hb"], sample.problems) == (hb, ())


def test_grouped_platelets():
    assert [row.values["plt"] for row in screened('Hb,PLT (10^3/uL)\n13,"1,045"\n13,250\n').rows] == [1045, 250]


def test_bad_rows_do_not_turn_a_columns_unit():
    good, *bad = screened("WBC,HGB,PLT,NEUT%,NEUT#\n8,14,250,60,4.8\n7,14,240,60,420\n6,14,260,60,360\n").rows
    assert (good.values["neut"], good.level) == (4.8, "none")
    assert [(row.level, len(row.problems)) for row in bad] == [("review", 1)] * 2


def test_a_bad_column_blocks_no_file():
    rows = screened("Hb,WBC,PLT\n9000,5,9\n8000,6,250\n7000,7,250\n").rows
    assert [row.level for row in rows] == ["urgent", "review", "review"]
    agree, differ = screened("Hb,HGB,WBC,PLT\n13.5,13.5,7.2,250\n13,5,7.2,250\n").rows
    assert (agree.level, differ.level, "130 and 50" in differ.problems[0]) == ("none", "urgent", True)


@pytest.mark.parametrize(
    ("header", "cell", "level"),
    [
        ("HCT", "see note", "review"),
        ("NEUT#", "see note", "review"),
        ("Blasts %", "many", "review"),
        ("NEUT#", "<2", "review"),
        ("NEUT#", "<0.5", "urgent"),
        ("Blasts %", "<1", "none"),
        ("MPV", "----", "none"),
        ("Age", "20 fortnights", "review"),
        ("Age", "#DIV/0!", "review"),
        ("Age (xyz)", "20", "review"),
        ("DOB", "soon", "review"),
    ],
)
def test_a_cell_that_could_hide_a_critical_value(header, cell, level):
    sample = screened(f"Hb,WBC,PLT,{header}\n13.5,7.2,250,{cell}\n").sample()
    assert (sample.level, len(sample.problems), sample.age_years) == (level, 1, None)


@pytest.mark.parametrize(
    ("header", "cell", "years", "sex"),
    [
        *[("Age/Sex", cell, 45, "male") for cell in ("45/M", "45 M", "45M", "45 Yrs/Male", "M/45", "45YM")],
        ("Age/Sex", "6M/F", 0.5, "female"),
        ("Age/Sex", "6 months", 0.5, None),
        ("Age", "45F", 45, "female"),
        ("年龄", "8月", 8 / 12, None),
        ("年龄", "20天", 20 / 365.25, None),
        ("Age (hours)", "20", 20 / 8766, None),
        ("Age,Age unit", "3,Days", 3 / 365.25, None),
        ("Age (years),Age (months)", "0,6", 0.5, None),
    ],
)
def test_ages(header, cell, years, sex):
    sample = screened(f"{header},Hb\n{cell},13.5\n").sample()
    assert (sample.age_years, sample.sex) == (pytest.approx(years, abs=1e-4), sex)


@pytest.mark.parametrize(
    ("header", "cells", "iso"),
    [
        ("Date,Time", "2026/01/02,7:10", "2026-01-02T07:10:00"),
        ("Collected", "25.12.2025 3:05 PM", "2025-12-25T15:05:00"),
        ("Collected", "20260102071000-0800", "2026-01-02T07:10:00-08:00"),
        ("Collected", "2026-01-02T07:10:00.5Z", "2026-01-02T07:10:00+00:00"),
        ("Date", "2026-01-02", "2026-01-02"),
        ("Date", "02/01/2026", None),
    ],
)
def test_times(header, cells, iso):
    assert screened(f"{header},Hb\n{cells},13.5\n").sample().collected_at == iso


def test_chinese_headers():
    text = "血红蛋白,白细胞数目,血小板计数,中性粒细胞绝对值,淋巴细胞百分比,红细胞压积\n140,4.5,250,0.3,80,42\n"
    assert screened(text).sample().values == {"hb": 140, "wbc": 4.5, "plt": 250, "hct": 42, "neut": 0.3, "lym_pct": 80}
