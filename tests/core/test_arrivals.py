import sys

import pytest

from hemoscope.core.arrivals import Arrivals


class Watch:
    def __init__(self, folder, **options):
        self.now = 0.0
        self.arrivals = Arrivals(folder, clock=lambda: self.now, **options)

    def after(self, seconds):
        self.now += seconds
        return [path.name for path in self.arrivals.whole_files()]


def test_a_file_comes_once_it_is_quiet_and_again_when_it_changes(tmp_path):
    watch, file = Watch(tmp_path), tmp_path / "day" / "a.csv"
    file.parent.mkdir()
    file.write_text("1")
    assert watch.after(0) == watch.after(1) == []
    file.write_text("12")
    assert watch.after(1.5) == []
    assert (watch.after(2), watch.after(2)) == (["a.csv"], [])
    file.write_text("123")
    assert (watch.after(0), watch.after(2)) == ([], ["a.csv"])
    watch.arrivals.put_back(file)
    assert (watch.after(0), watch.after(2)) == ([], ["a.csv"])


def test_drafts_and_empty_files_never_come(tmp_path):
    for name in (".hidden", "~$day.xlsx", "a.csv.part", "b.TMP", "Thumbs.db"):
        (tmp_path / name).write_text("x")
    (tmp_path / "empty.csv").touch()
    watch = Watch(tmp_path)
    assert watch.after(0) == watch.after(100) == []


@pytest.mark.skipif(sys.platform not in ("linux", "win32"), reason="the system cannot tell")
def test_a_file_waits_for_its_writer_to_close_it_but_not_for_ever(tmp_path):
    watch = Watch(tmp_path)
    with (tmp_path / "log").open("wb", buffering=0) as log:
        with (tmp_path / "slow").open("wb", buffering=0) as slow:
            log.write(b"x"), slow.write(b"x")
            held = watch.after(0) + watch.after(10)
        if held:
            pytest.skip("this file system has no leases")
        assert (watch.after(1), watch.after(60)) == (["slow"], ["log"])


def test_a_file_that_seems_cut_short_waits_longer(tmp_path):
    (tmp_path / "a").write_text("x")
    watch = Watch(tmp_path, patience=lambda path: 10)
    assert (watch.after(0), watch.after(9), watch.after(1)) == ([], [], ["a"])


def test_a_missing_folder_is_an_error(tmp_path):
    with pytest.raises(FileNotFoundError):
        Watch(tmp_path / "gone").after(0)
