import doctest
from importlib import import_module
from pathlib import Path

import pytest

import hemoscope

ROOT = Path(hemoscope.__file__).parents[1]
# Only the modules that have examples, since some others cannot be imported on their own.
MODULES = [
    ".".join(path.relative_to(ROOT).with_suffix("").parts)
    for package in ("hemoscope", "hemoscope_lab")
    for path in sorted((ROOT / package).rglob("*.py"))
    if ">>> " in path.read_text(encoding="utf-8")
]


@pytest.mark.parametrize("name", MODULES)
def test_the_examples_in_docstrings_hold(name):
    results = doctest.testmod(import_module(name))
    assert results.attempted
    assert not results.failed
