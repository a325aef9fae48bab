import pytest
from links.peers import oru

from hemoscope.links.folder import WatchedFolder, patience_s
from hemoscope.links.incoming import NotKept

ASTM = b"H|\\^&|||XN\rP|1\rO|1|S1\rR|1|^^^HGB|14|g/dL\rL|1|N\r"


@pytest.mark.parametrize(
    ("content", "whole"),
    [
        (ASTM, True),
        (ASTM[:-6], False),
        (oru("S1"), True),
        (oru("S1")[:-15], False),
        (b"id,plt\n1,250\n", True),
        (b"id,plt\n1,25", False),
        (b'{"hb": 14}', True),
        (b'{"hb": 14,\n', False),
        (b"PK\x03\x04 half a workbook\n", False),
    ],
)
def test_a_file_that_ends_early_is_given_time(tmp_path, content, whole):
    (tmp_path / "file").write_bytes(content)
    assert (patience_s(tmp_path / "file") == 0) == whole


def test_a_file_that_cannot_be_stored_is_shown_and_taken_later(tmp_path):
    kept, full = [], [True]

    def keep(messages):
        if full:
            raise NotKept
        kept.extend(messages)

    (tmp_path / "in").mkdir()
    for name in ("a.astm", "scatter.png"):
        (tmp_path / "in" / name).write_bytes(ASTM)
    watched = WatchedFolder(tmp_path / "in", keep, quiet_s=0)
    watched.look()
    assert "a.astm cannot be taken yet" in watched.trouble.text
    full.clear()
    watched.look(), watched.look()
    assert [(each.sender, each.content) for each in kept] == [("a.astm", ASTM.strip())] and watched.trouble is None
    (tmp_path / "in").rename(tmp_path / "away")
    watched.look()
    assert "cannot be listed" in watched.trouble.text
