from pathlib import Path

import numpy as np
import pytest

from hemoscope.core.errors import InputError
from hemoscope.images.sources import find_sources


def names(inputs):
    return [source.name for source in find_sources(inputs)]


def test_folders_are_walked_in_natural_order_without_stray_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    wanted = ["film/2.jpg", "film/10.JPG", "film/a.mrxs", "film/more/1.png", "film/raw.cr2"]
    stray = ["film/notes.txt", "film/Thumbs.db", "film/._2.jpg", "film/.cache/1.jpg", "film/__MACOSX/1.jpg"]
    for name in [*wanted, *stray, "film/a/preview.jpg"]:
        Path(name).parent.mkdir(parents=True, exist_ok=True)
        Path(name).touch()
    Path("film/more/back").symlink_to(tmp_path / "film")
    assert names("film") == wanted
    assert names(["./film/2.jpg", Path("film/more/1.png")]) == ["./film/2.jpg", "film/more/1.png"]


@pytest.mark.parametrize(("name", "cause"), [("absent.jpg", "No such file"), ("", "holds no photos")])
def test_what_cannot_be_read_is_listed_and_fails_on_opening(tmp_path, name, cause):
    (source,) = find_sources(tmp_path / name)
    with pytest.raises(InputError, match=cause):
        source.open()


def test_arrays_are_numbered():
    image = np.zeros((8, 8, 3), np.uint8)
    assert names(image) == ["image 1"]
    assert names([image, image]) == names(np.stack([image, image])) == ["image 1", "image 2"]


@pytest.mark.parametrize("inputs", [[], "", None, [3], b"bytes"])
def test_a_wrong_call(inputs):
    with pytest.raises(InputError):
        find_sources(inputs)
