import json
from pathlib import Path

import pytest
from made_films import cells_of, made_film

from hemoscope.core.errors import InputError
from hemoscope.screening.assess import assess
from hemoscope.screening.limits import Limits
from hemoscope.screening.reference import TABLE
from hemoscope_lab.reference_ranges import derive_ranges


def test_a_lab_overrides_some_limits_and_keeps_the_rest(tmp_path):
    path = tmp_path / "limits.toml"
    path.write_text(
        "[film]\nwhite_cells = 200\n[film.grades]\ntarget = [2, 10]\n[film.reference]\nlymphocyte = [5, 15]\n"
    )
    result = assess(made_film(cells_of("red", {"target": 70})), limits=Limits.read(path))
    assert [finding.code for finding in result.findings] == ["lymphocyte", "target", "too_few_cells"]
    assert result.limits.grades["sickle"] == (1, 2)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[film]\nwhite_cell = 1", "no limit called 'white_cell'"),
        ("white_cells = 1", "'white_cells' must stand under"),
        ("[film]\nurgent_chance = 5", "urgent_chance: .* less than or equal to 1"),
        ("[film]\nred_cells = 'many'", "red_cells: .* valid number"),
        ("[film]\nred_cells = true", "red_cells: .* valid number"),
        ("[film]\nred_cells = nan", "red_cells: "),
        ("film = 3", "should be an object"),
        ("[film.grades]\nsikle = [1, 3]", "no entry 'sikle'"),
        ("[film.grades]\nsickle = [3, 1]", "lower first"),
        ("[film", "line 1|end of document"),
    ],
)
def test_a_wrong_limit_is_named(tmp_path, text, cause):
    path = tmp_path / "limits.toml"
    path.write_text(text)
    with pytest.raises(InputError, match=rf"limits\.toml.*({cause})"):
        Limits.read(path)


def test_the_shipped_ranges_are_those_of_nhanes(data):
    assert derive_ranges(data / "cbc" / "nhanes.csv.gz") == json.loads(TABLE.read_text())


def test_the_documented_limits_are_the_defaults(tmp_path):
    manual = (Path(__file__).parents[2] / "docs" / "findings.md").read_text(encoding="utf-8")
    path = tmp_path / "limits.toml"
    path.write_text(manual.split("```toml")[1].split("```")[0])
    assert Limits.read(path) == Limits()
    assert all(name in path.read_text() for name in vars(Limits()).keys() - {"cbc"})
