import json
import os
import re
import shutil
import subprocess
import sys
from collections import Counter
from dataclasses import replace
from pathlib import Path

import pytest
from made_films import cells_of, made_film
from pypdf import PdfReader

import hemoscope
from hemoscope.core.cell_type import Codes, Graded, Rule
from hemoscope.core.cell_types import CELL_TYPES, MAIN_TYPES, cell_type
from hemoscope.core.errors import InputError
from hemoscope.core.labels import NOT_WHITE, RED_LABELS, WHITE_LABELS
from hemoscope.models.card import find_cards
from hemoscope.models.slots import load_models
from hemoscope.screening.assess import assess
from hemoscope.store.film_format import film_to_bytes
from hemoscope.web.palette import palette

TESTS = Path(__file__).parents[1]
MANUAL = (TESTS.parent / "docs" / "cell-types.md").read_text(encoding="utf-8")
# The manual's own example, and a row for each other rule.
ROWS = {
    "hairy_cell": MANUAL.split("```python")[1].split("```")[0],
    "promonocyte": 'CellType("promonocyte", "white", "promonocyte", "i", Rule.LEUKEMIC, Codes("pm_share", "pm_n")),',
    "bare_nucleus": 'CellType("bare_nucleus", "white", "bare nucleus cell", "g", BeyondError("bare_nucleus"),'
    ' Codes("bare_share"), counted_apart=True),',
    "bite": 'CellType("bite", "red", "bite cell", "k", Graded(1, 2), Codes("bite_grade")),',
    "gray_platelet": 'CellType("gray_platelet", "platelet", "gray platelet", "y", Rule.WHENEVER_SEEN, Codes("gray")),',
}
STORED = made_film(cells_of("red", {"sickle": 2}), red=3, platelets=2)


@pytest.fixture(scope="module")
def extended(tmp_path_factory):
    """What a copy of the package gives when its table, and nothing else, has gained the rows."""
    folder, package = tmp_path_factory.mktemp("extended"), Path(hemoscope.__file__).parent
    shutil.copytree(package, folder / "hemoscope", ignore=shutil.ignore_patterns("__pycache__", "static"))
    table = folder / "hemoscope" / "core" / "cell_types.py"
    second_row = '    CellType("band_neutrophil"'  # so that nearly every position shifts
    source = table.read_text(encoding="utf-8").replace(second_row, "\n".join([*ROWS.values(), second_row]))
    table.write_text(source, encoding="utf-8")
    (folder / "stored.npz").write_bytes(film_to_bytes(STORED))
    command = [sys.executable, str(Path(__file__).with_name("with_new_rows.py")), str(folder), *ROWS]
    paths = {"PYTHONPATH": os.pathsep.join(map(str, (folder, TESTS)))}
    run = subprocess.run(command, env=os.environ | paths, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    return folder, json.loads(run.stdout)


@pytest.mark.parametrize("label", ROWS)
def test_one_row_reaches_the_findings_the_palette_and_every_export(extended, label):
    folder, seen = extended
    _, kind, name, key = re.findall(r'"([^"]+)"', ROWS[label])[:4]
    code = re.search(r'Codes\("([^"]+)"', ROWS[label])[1]

    def exported(format):
        return (folder / f"{label}.{format}").read_text(encoding="utf-8")

    assert seen["types"][label]["levels"][label] == ("urgent" if label == "promonocyte" else "review")
    entry = {"label": label, "kind": kind, "name": name.capitalize(), "short": name.capitalize(), "key": key}
    assert entry in seen["palette"]
    assert label in [finding["code"] for finding in json.loads(exported("json"))["findings"]]
    assert f",{kind},{label}," in exported("csv")
    assert name in exported("html").lower()
    assert name in PdfReader(folder / f"{label}.pdf").pages[0].extract_text().lower()
    assert re.search(rf"OBX\|\d+\|\w+\|{code}\^[^\n]*\|AA?\|", exported("hl7"))
    assert code in [each["code"]["coding"][0]["code"] for each in json.loads(exported("fhir"))["contained"]]
    assert kind != "white" or seen["types"][label]["summary"][label] == 30


def test_new_rows_change_no_stored_film_and_no_normal_one(extended):
    _, seen = extended
    assert (seen["stored_labels"], seen["normal_level"]) == (STORED.cells.label_names(), "none")


def test_the_training_classes_follow_the_table(extended):
    classes = extended[1]["classes"]
    assert [label for label in classes if label in ROWS] == ["promonocyte", "bare_nucleus", "bite"]
    assert [label for label in classes if label not in ROWS] == [*WHITE_LABELS, *RED_LABELS]


def test_the_shipped_cards_have_the_tables_classes_in_order():
    cards = find_cards()
    assert (cards["white"][0].labels, cards["red"][0].labels) == ([*WHITE_LABELS, *NOT_WHITE], list(RED_LABELS))


@pytest.mark.parametrize(("slot", "label"), [("white", "hairy_cell"), ("white", "plasma_cell"), ("red", "blast")])
def test_a_card_with_a_label_that_the_table_does_not_give_it_is_refused(tmp_path, slot, label):
    card, _ = find_cards()[slot]
    replace(card, labels=[*card.labels[:-1], label]).write(tmp_path)
    with pytest.raises(InputError, match=f"'{label}' is no label of a {slot} model"):
        load_models(tmp_path)


def test_red_cell_models_that_disagree_on_their_labels_are_refused(tmp_path):
    card, _ = find_cards()["red_expert"]
    replace(card, labels=card.labels[::-1]).write(tmp_path)
    with pytest.raises(InputError, match="same labels"):
        load_models(tmp_path)


@pytest.mark.parametrize(
    "each",
    [each for each in CELL_TYPES if each.rule is not Rule.NEVER and each.label != "platelet"],
    ids=lambda each: each.label,
)
def test_no_type_passes_unflagged_in_great_numbers(each):
    result = assess(made_film(cells_of(each.kind, {each.label: 1000})))
    code = "segmented_neutrophil" if each.counts_toward == "neutrophil" else each.finding_code
    assert code in [finding.code for finding in (*result.findings, *result.notes)]


def test_labels_and_keys_are_free_and_main_types_known():
    entries = palette()
    for part in ("label", "key"):
        assert max(Counter((each.kind, getattr(each, part)) for each in entries).values()) == 1
    assert not {each.key for each in entries} & {"f", "z"}  # the field viewer and undo
    assert [label for label, uses in Counter(each.label for each in entries).items() if uses > 1] == ["unidentified"]
    assert {each.counts_toward for each in CELL_TYPES} == {None, *MAIN_TYPES}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        ({"codes": None}, "needs codes"),
        ({"codes": Codes("1-1")}, "code for its count"),
        ({"rule": Graded(1, 2)}, "for red cells"),
        ({"rule": Rule.OUT_OF_RANGE}, "counts_toward"),
        ({"rule": Rule.LEUKEMIC, "counted_apart": True}, "in the differential"),
    ],
)
def test_a_row_that_could_not_be_flagged_or_sent_is_refused(change, fault):
    with pytest.raises(ValueError, match=fault):
        replace(cell_type("plasma_cell"), **change)
