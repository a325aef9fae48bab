import csv
import io
import re
from dataclasses import replace

import cv2
import numpy as np
import pytest
from made_films import cells_of, made_film, single_cells

import hemoscope
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.film import Field, Film
from hemoscope.drawing.field import draw_field
from hemoscope.images.array import ArrayPicture
from hemoscope.release.details import UNSIGNED, CaseDetails
from hemoscope.report.cells_csv import cells_csv
from hemoscope.report.folder import check_no_leftovers, free_paths, new_folder, write_all
from hemoscope.report.formats import render
from hemoscope.report.galleries import white_galleries
from hemoscope.report.html import render_html
from hemoscope.report.pictures import collect_pictures
from hemoscope.report.terminal import print_summary
from hemoscope.screening.assess import assess

FORMATS = ("html", "json", "csv", "pdf", "fhir", "hl7")


def test_the_page_leads_with_findings_that_open_onto_their_cells(result, pictures):
    page = render_html(result, CaseDetails(note="This film is drawn."), pictures)
    order = [
        page.index(text) for text in ("This film is drawn.", result.findings[0].text, "Differential of", "Fields<")
    ]
    assert order == sorted(order)
    opened = re.findall(r"<details.*?</details>", page, re.DOTALL)
    assert len(opened) == sum(bool(finding.cells) for finding in (*result.findings, *result.notes))
    assert all("<img" in finding for finding in opened)
    for text in ("white_v1 0123456789ab", "It is out of focus.", "Parasite suspects", "Preliminary"):
        assert text in page
    assert page.count("not a diagnosis") == 1


def test_the_page_fetches_nothing_and_keeps_names_as_text(result, pictures):
    page = render_html(result, CaseDetails(specimen_id='"><script>'), pictures)
    assert "<script" not in page
    assert "<b>blurred" not in page
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)"', page))


def test_doubtful_cells_come_first(result):
    blasts = white_galleries(result)[0]
    assert blasts.title == "Blasts"
    assert result.film.cells.doubtful[list(blasts.rows)].tolist() == [True] + [False] * 7


def test_a_crop_shows_its_cell_even_at_the_edge():
    image = np.full((480, 640, 3), 255, np.uint8)
    image[450:, 610:] = (200, 0, 0)
    result = assess(made_film(cells_of("white", {"blast": 1}, box=(610, 450, 640, 480)), white={}, red=0, platelets=0))
    crop = collect_pictures(result, lambda _: ArrayPicture(image)).cells[0]
    blue, _, red = cv2.imdecode(np.frombuffer(crop, np.uint8), cv2.IMREAD_COLOR)[72, 72]
    assert red > 180 > 30 > blue


def test_a_photo_that_vanished_costs_only_its_pictures(result):
    def gone(index):
        raise InputError("gone")

    assert result.findings[0].text in render_html(result, pictures=collect_pictures(result, gone))


def test_the_number_of_pictures_is_bounded():
    cells = Cells.joined([cells_of("white", {"blast": 5000}), cells_of("red", {"sickle": 20_000}, infected=True)])
    blank = ArrayPicture(np.zeros((480, 640, 3), np.uint8))
    result = assess(made_film(cells.updated(slice(None), box=(1, 1, 9, 9))))
    assert len(collect_pictures(result, lambda _: blank).cells) < 400


def test_the_csv_has_every_cell_and_no_formula(result):
    rows = list(csv.DictReader(io.StringIO(cells_csv(result))))
    assert [row["label"] for row in rows] == result.film.cells.label_names()
    assert rows[0]["file"] == "'=1+1.jpg"


def test_the_summary_is_short_and_never_says_negative(capsys, result):
    print_summary(assess(made_film()))
    normal = capsys.readouterr().out
    assert "none seen in 2,000 red cells" in normal
    assert len(normal.splitlines()) < 30
    fields = [replace(field, refusal=result.film.fields[-1].refusal) for field in result.film.fields]
    print_summary(assess(replace(result.film, fields=tuple(fields))))
    assert "[red]Łódź?[2J.jpg" in capsys.readouterr().out


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize(
    "film", [Film((Field("\udcff.jpg"),), Cells.of(), {}), single_cells(cells_of("white", {"smudge": 1})), made_film()]
)
def test_each_format_takes_any_film_and_knows_its_own_file(tmp_path, film, format):
    paths = free_paths(tmp_path, [format])
    write_all({paths[format]: render(format, assess(film), UNSIGNED)})
    assert free_paths(tmp_path, [format]) == paths
    with pytest.raises(InputError, match="earlier report"):
        check_no_leftovers(tmp_path, [])
    paths[format].write_text("image,x0,y0,x1,y1,label")
    with pytest.raises(InputError, match="will not replace"):
        free_paths(tmp_path, [format])


def test_the_default_folder_is_always_new(tmp_path):
    (tmp_path / "report-2").write_text("notes")
    assert [new_folder(tmp_path / "report").name for _ in range(2)] == ["report", "report-3"]


def test_a_failed_write_leaves_the_earlier_report_whole(tmp_path):
    (tmp_path / "a").write_text("earlier")
    with pytest.raises(InputError):
        write_all({tmp_path / "a": b"later", tmp_path / "a" / "b": b""})
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "earlier")]


def test_a_limit_on_threads_holds_for_the_report(monkeypatch):
    monkeypatch.setattr("hemoscope.film.pool.usable_cores", lambda: 4)
    monkeypatch.setattr("hemoscope.film.pool.ThreadPoolExecutor", None)  # starting a pool would fail
    photos = [draw_field(seed, size_px=(400, 300), red_px=40).image for seed in range(2)]
    assert "<img" in hemoscope.analyze_film(photos, threads=1).to_html()
