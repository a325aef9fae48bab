import io
import json
from contextlib import suppress

import pypdf
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st
from made_films import made_film

from hemoscope.cli.main import run
from hemoscope.core.errors import InputError
from hemoscope.screening.assess import assess
from hemoscope.verification.manual import read_manual

HEADER = "specimen,reader,neutrophil,lymphocyte,monocyte,eosinophil,basophil,blast,erythroblast"
ROWS = ["A,1,120,60,14,4,2,0,0", "A,2,55,36,6,3,0,0,0", "007,1,40,20,0,0,0,40,50", "007,2,44,16,0,0,0,40,0"]
CLEAN = "\n".join([HEADER, *ROWS])
FILMS = {
    "a": {"segmented_neutrophil": 50, "band_neutrophil": 5, "lymphocyte": 38, "monocyte": 6, "unidentified": 1},
    "007": {"segmented_neutrophil": 20, "lymphocyte": 30, "smudge": 2},
    "empty": {},
}


@pytest.fixture
def verify(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for name, white in FILMS.items():
        (tmp_path / "out" / name).mkdir(parents=True)
        (tmp_path / "out" / name / "result.json").write_text(json.dumps(assess(made_film(white=white)).to_dict()))

    def command(*options, counts=CLEAN):
        (tmp_path / "manual.csv").write_text(counts, encoding="utf-8")
        return run(["verify", "manual.csv", "--results", "out", *options]), *capsys.readouterr()

    return command


def test_bias_is_hemoscope_minus_the_mean_of_the_readers_percentages(verify, tmp_path):
    status, out, _ = verify("--json", counts=f"{CLEAN}\nempty,1,9,1,,,,,\nlost,1,9,1,,,,,")
    found = json.loads(out)
    assert status == 0 and not list(tmp_path.glob("*.pdf"))
    assert found["types"]["lymphocyte"]["bias"] == pytest.approx(((38 - 33) + (60 - 18)) / 2)
    assert found["types"]["neutrophil"]["bias"] == pytest.approx(((55 - 57.5) + (40 - 42)) / 2)
    assert found["types"]["erythroblast"]["manual_mean"] == pytest.approx(12.5)  # apart, per 100
    assert [each["outside_limits"] for each in found["specimens"]] == [[], ["lymphocyte", "blast", "erythroblast"]]
    assert (found["abnormal"]["blast"]["missed"], found["abnormal"]["any"]["cleared"]) == (1, 1)
    assert found["warnings"][:3] == [
        "1 film under 100 cells, included: 007.",
        "1 film with no white cell, left out: empty.",
        "1 specimen with no result, left out: lost.",
    ]


def test_the_pdf_has_the_figures_and_replaces_only_its_own_kind(verify, tmp_path):
    assert verify()[0] == verify()[0] == verify("--out", "verification.pdf")[0] == 0
    assert sorted(path.name for path in tmp_path.glob("*.pdf")) == ["verification-2.pdf", "verification.pdf"]
    text = " ".join(page.extract_text() for page in pypdf.PdfReader(tmp_path / "verification.pdf").pages)
    assert all(
        words in text for words in ("23.5", "1 film under 100 cells", "Lymphocytes: differences", "18.0 / 60.0*")
    )
    status, _, error = verify("--out", "manual.csv")
    assert status == 2 and "will not be replaced" in error and (tmp_path / "manual.csv").read_text() == CLEAN


def test_no_specimen_in_common_is_an_error(verify):
    status, _, error = verify(counts=f"{HEADER}\nB,1,1,1,1,1,1,0,0")
    assert status == 2 and "none of the specimens" in error


def workbook():
    content = io.BytesIO()
    with xlsxwriter.Workbook(content) as book:
        book.add_worksheet("Notes").write(0, 0, "Counted in May")
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *ROWS], 2):
            cells = row.split(",")
            sheet.write_row(number, 1, cells if row == HEADER else [cells[0], *map(int, cells[1:])])
    return content.getvalue()


SPELLED = "Sample ID,Observer,Neutrophils,Lymphs,MONO,Eos,Baso,Blasts,NRBC,Total,Comment"


@pytest.mark.parametrize(
    "content",
    [
        ("Vérification, May\r\n\r\n" + CLEAN.replace(",", ";").replace("\n", "\r\n") + "\r\n;;;\r\n").encode("cp1252"),
        CLEAN.replace(",", "\t").encode("utf-16"),
        "\n".join([SPELLED, *(row.replace(",0", ",") + ",,fine" for row in ROWS), "Checked by Q"]).encode("utf-8-sig"),
        "\n".join([HEADER, "A,1,70,25,5,0,0,0,0", " a ,1,50.0,35,9,4,2,0,0", *ROWS[1:]]).encode(),
        workbook(),
    ],
    ids=["title and semicolons", "unicode text", "other headers", "two slides", "workbook"],
)
def test_a_file_as_people_save_it_gives_the_clean_files_counts(content):
    assert read_manual(content, "x") == read_manual(CLEAN.encode(), "x")


@pytest.mark.parametrize(
    "text, cause",
    [
        ("", "empty"),
        ("a,b\n1,2", "found no counts"),
        (CLEAN.replace("reader", "who"), "no column is called reader"),
        (CLEAN.replace("blast,", "hairy,", 1), "'hairy' is no cell type"),
        (CLEAN.replace("blast,", "lymph,", 1), "two columns"),
        (CLEAN.replace("monocyte", "monocyte %"), "percentages"),
        (CLEAN.replace("55", "55.5"), "specimen A has '55.5' under neutrophil"),
        (CLEAN.replace("55", "-55"), "'-55'"),
        (CLEAN.replace("A,2", ",2"), "no specimen"),
        (CLEAN.replace("A,2,55", "A,2,55,5"), "more cells than the header"),
    ],
)
def test_what_is_ambiguous_is_named(text, cause):
    with pytest.raises(InputError, match=cause):
        read_manual(text.encode(), "x")


@given(st.integers(0, len(CLEAN)), st.integers(0, 20), st.binary(max_size=8) | st.sampled_from([b'"', b"\r", b"\n,"]))
def test_a_damaged_file_is_read_or_refused(at, lost, inserted):
    content = CLEAN.encode()
    with suppress(InputError):
        counts = read_manual(content[:at] + inserted + content[at + lost :], "x")
        assert all(each.total() > 0 for readers in counts.specimens.values() for each in readers.values())
