import json
import subprocess
import sys
from pathlib import Path

import pytest
from exports import pdf_pages
from PIL import Image

import hemoscope
from hemoscope.cli.main import run
from hemoscope.drawing.field import draw_field


@pytest.fixture(scope="module")
def drawn():
    return [draw_field(seed, size_px=(800, 600), red_px=48) for seed in range(2)]


@pytest.fixture(autouse=True)
def photos(drawn, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("photos").mkdir()
    for number, field in enumerate(drawn):
        Image.fromarray(field.image).save(f"photos/{number}.JPG", quality=95)
    Path("photos/broken.png").write_bytes(b"not a picture")
    return "photos"


def document(capsys, *arguments):
    assert run([*arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def test_json_lists_every_input_writes_nothing_and_equals_the_api(capsys):
    result = document(capsys, "film", "photos")
    listed = [(field["file"], field["usable"]) for field in result["fields"]]
    assert listed == [("photos/0.JPG", True), ("photos/1.JPG", True), ("photos/broken.png", False)]
    assert result["level"] != "none"
    assert {"box", "kind", "label", "confidence", "anomaly", "flagged", "infected", "repeat"} <= result["fields"][0][
        "cells"
    ][0].keys()
    assert [path.name for path in Path().iterdir()] == ["photos"]
    assert hemoscope.analyze_film("photos").to_dict() == result


def test_each_run_gets_a_new_folder(capsys):
    for folder in ("hemoscope-report", "hemoscope-report-2"):
        assert run(["film", "photos/0.JPG"]) == 0
        assert f"{folder}/report.html" in capsys.readouterr().out
        assert {path.name for path in Path(folder).iterdir()} == {"report.html", "result.json", "cells.csv"}


def test_exports_on_request_and_again_into_the_same_folder(capsys):
    for specimen in ("S-1", "S-2"):
        result = document(capsys, "film", "photos", "--out", "a/b", "--pdf", "--fhir", "--hl7", "--specimen", specimen)
    assert json.loads(Path("a/b/result.json").read_text()) == result
    assert Path("a/b/report.pdf").read_bytes().startswith(b"%PDF")
    assert b"|S-2|" in Path("a/b/report.hl7").read_bytes()
    assert json.loads(Path("a/b/report.fhir.json").read_text())["status"] == "preliminary"
    assert "What the models looked at" in Path("a/b/report.html").read_text()


def test_cells_gives_one_entry_for_each_image(capsys, drawn):
    x, y = drawn[0].cells.centers()[drawn[0].cells.is_kind("white")][0].tolist()
    Image.fromarray(drawn[0].image).crop((x - 60, y - 60, x + 60, y + 60)).save("cell.png")
    found, broken = document(capsys, "cells", "cell.png", "photos/broken.png", "--out", "out")["cells"]
    assert sum(found["probabilities"].values()) == pytest.approx(1, abs=1e-3)
    assert (broken["label"], broken["usable"]) == ("unidentified", False)
    assert run(["cells", "cell.png"]) == 0
    assert "cell.png" in capsys.readouterr().out


def test_arrays_go_through_the_api(drawn):
    analysis = hemoscope.analyze_film([field.image for field in drawn], age_years=3)
    assert analysis.differential.age_band == "ages 2 to 3"
    assert "image 2" in analysis.to_html()
    assert analysis.write("out", formats=["csv"]) == {"csv": Path("out/cells.csv")}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("film missing.jpg", "missing.jpg"),
        ("cells photos/broken.png", "broken.png"),
        ("film", "PATH"),
        ("film photos --colour", "--colour"),
        ("film photos --k many", "--k"),
        ("film photos --k nan", "k:"),
        ("film photos --um-per-px 0", "µm per pixel"),
        ("film photos --age 400", "age"),
        ("film photos --limits missing.toml", "missing.toml"),
        ("film photos --cbc missing.csv", "missing.csv"),
        ("film photos --sample 3", "no CBC"),
        ("film photos --models photos", "card.json"),
        ("film photos --out photos/0.JPG/report", "in the way"),
        ("film photos --json --pdf", "--out"),
    ],
)
def test_a_wrong_call_is_one_line_and_status_2(capsys, arguments, cause):
    assert run(arguments.split()) == 2
    printed = capsys.readouterr()
    (line,) = printed.err.splitlines()
    assert cause in line
    assert (printed.out, [path.name for path in Path().iterdir()]) == ("", ["photos"])


def test_a_cbc_gives_the_ids_and_one_with_another_id_is_refused(capsys):
    Path("cbc.csv").write_text("Sample ID,Age,Hb,WBC,PLT\nS-1,4,12.1,7,250\n")
    assert run(["film", "photos", "--cbc", "cbc.csv", "--specimen", "S-2"]) == 2
    assert "'S-1', not 'S-2'" in capsys.readouterr().err
    assert run(["film", "photos", "--cbc", "cbc.csv", "--hl7", "--out", "out"]) == 0
    printed = capsys.readouterr().out
    assert "Blood count S-1" in printed
    assert "ages 4 to 5" in " ".join(printed.split())
    assert b"SPM|1|S-1|" in Path("out/report.hl7").read_bytes()


def test_the_exports_withhold_a_short_differential_and_the_json_keeps_it(capsys):
    Path("lab.toml").write_text('[report]\nname = "Hill Laboratory"')
    result = document(capsys, "film", "photos", "--evidence", "--hl7", "--limits", "lab.toml", "--out", "out")
    assert result["differential"]["total"] < 100 and result["differential"]["classes"]["lymphocyte"]["interval"]
    assert b"Withheld" in (message := Path("out/report.hl7").read_bytes()) and b"26478-8" not in message
    first, second = pdf_pages(Path("out/report.pdf").read_bytes())
    assert "Hill Laboratory" in first and "Withheld" in first and "Models" in second
    assert "of the 100 white cells" in str(result["findings"])
    assert "of the 100 white cells" not in str(document(capsys, "film", "photos", "--order", "malaria")["findings"])


def test_the_films_age_and_sex_reach_its_count(capsys):
    Path("cbc.csv").write_text("Hb,WBC,PLT\n12.5,7,250\n")
    assert run(["film", "photos", "--cbc", "cbc.csv", "--age", "45", "--sex", "male", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["cbc"]["screen"] == "anemia"


def test_a_users_own_file_is_never_replaced():
    Path("photos/cells.csv").write_text("my labels")
    assert run(["film", "photos", "--out", "photos"]) == 2
    assert Path("photos/cells.csv").read_text() == "my labels"


def test_help_loads_nothing_heavy():
    script = "import sys; from hemoscope.cli.main import run; run(['film', '--help']); print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, check=True).stdout.split()
    assert "--um-per-px" in loaded
    assert not {"numpy", "rich", "polars", "onnxruntime", "sqlalchemy", "fastapi"} & set(loaded)
