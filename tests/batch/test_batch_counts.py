"""A case gets its own blood count, or a word about why not."""

import csv

import pytest
from PIL import Image

from hemoscope.batch.blood_counts import count_files, count_of
from hemoscope.batch.cases import find_cases, with_loose_counts
from hemoscope.batch.run import run_batch
from hemoscope.core.errors import InputError
from hemoscope.drawing.field import draw_field

HEADER = "Sample ID,Hb,WBC,PLT\n"


def count_in(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    return count_of("S-1", count_files(folder), models=None, limits=None)


@pytest.mark.parametrize(
    "files",
    [
        {"S-1_cbc.csv": HEADER + "s-1,13.5,7,250"},
        {"export.txt": HEADER + "S-2,5,7,250\nS-1,13.5,7,250", "notes.txt": "Stained twice"},
        {"run.astm": "H|\\^&\rO|1|S-1\rR|1|^^^HGB|13.5|g/dL"},
    ],
)
def test_a_count_is_found_under_any_name(tmp_path, files):
    count, unused = count_in(tmp_path, files)
    assert (count.values["hb"], unused) == (135, [])


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"cbc.csv": HEADER + "S-999,5.1,80,9"}, "'S-999', not 'S-1'"),
        ({"day.csv": HEADER + "S-2,5,7,9\nS-3,5,7,9"}, "no sample is called 'S-1'"),
        ({"cbc.csv": HEADER + "QC-1,5,7,9"}, "quality control"),
        ({"a.csv": HEADER + "S-1,5,7,9", "b.csv": HEADER + "S-1,14,7,250"}, "2 blood counts"),
        ({"cbc.csv": "a,b\n1,2"}, "--column"),
    ],
)
def test_a_count_that_may_be_anothers_fails_the_case(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        count_in(tmp_path, files)


def test_a_file_that_is_passed_over_is_named(tmp_path):
    count, unused = count_in(tmp_path, {"CBC.pdf": "%PDF", "results.csv": "a,b\n1,2"})
    assert (count, "CBC.pdf" in unused[0], "results.csv" in unused[1]) == (None, True, True)


def test_counts_beside_the_cases(tmp_path):
    for name in ("S-1.jpg", "S-1_cbc.csv", "monday.xlsx"):
        (tmp_path / name).touch()
    (case,), unclaimed = with_loose_counts(tmp_path, find_cases(tmp_path, tmp_path / "out"))
    assert ([path.name for path in case.beside], unclaimed) == (["S-1_cbc.csv"], ["monday.xlsx"])


def test_a_case_that_now_fails_loses_its_old_report(tmp_path):
    archive, out = tmp_path / "archive", tmp_path / "out"
    for name in ("S-1", "S-2"):
        (archive / name).mkdir(parents=True)
        Image.fromarray(draw_field(0, size_px=(480, 360), red_px=36).image).save(archive / name / "1.jpg")
    run_batch(archive, out, workers=1)
    (out / "S-1" / "mine.txt").touch()
    (archive / "S-1" / "cbc.csv").write_text(HEADER + "S-999,5.1,80,9")
    assert run_batch(archive, out, workers=1).statuses == {"failed": 1, "kept": 1}
    assert [path.name for path in (out / "S-1").iterdir()] == ["mine.txt"]
    assert "S-999" in next(csv.DictReader((out / "summary.csv").read_text().splitlines()))["problem"]
