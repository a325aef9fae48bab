"""The manual's links lead somewhere, and every page can be reached from the README."""

import re
from collections import Counter
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
README = ROOT / "README.md"
DOCS = sorted((ROOT / "docs").glob("*.md"))
PAGES = [README, ROOT / "CHANGELOG.md", *DOCS]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(encoding="utf-8"), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.+)", prose(page), flags=re.MULTILINE)
    slugs = Counter(re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings)
    return {f"{slug}-{n}" if n else slug for slug, count in slugs.items() for n in range(count)}


def links(page):
    """Each relative link, with the file and the anchor that it names."""
    for link in re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`]*`", "", prose(page))):
        if ":" not in link:
            path, _, anchor = link.partition("#")
            yield link, (page.parent / path).resolve() if path else page.resolve(), anchor


def broken_links(page):
    return [link for link, file, anchor in links(page) if not file.exists() or (anchor and anchor not in anchors(file))]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_resolves(page):
    assert broken_links(page) == []


def test_a_missing_file_or_heading_is_found(tmp_path):
    page = tmp_path / "a.md"
    page.write_text(
        "# The lab's `x`\n```\n# code\n```\n[a](#the-labs-x) [b](b.md) [c](a.md#code) [d](https://a.example)"
    )
    assert broken_links(page) == ["b.md", "a.md#code"]


def test_the_readme_lists_every_page():
    assert {page.resolve() for page in DOCS} <= {file for _, file, _ in links(README)}


def test_every_picture_is_shown():
    shown = {file for page in PAGES for _, file, _ in links(page)}
    assert {picture.resolve() for picture in (ROOT / "docs" / "images").glob("*.png")} <= shown


def test_no_extra_is_installed_by_name():
    """The name in the package index is not ours."""
    files = [*PAGES, *(ROOT / "src").rglob("*.py")]
    assert [file.name for file in files if "hemoscope[" in file.read_text(encoding="utf-8")] == []
