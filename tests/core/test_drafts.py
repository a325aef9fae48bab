import pytest

from hemoscope.core.drafts import replacing


def test_a_file_is_replaced_only_by_a_whole_draft(tmp_path):
    path = tmp_path / "a.csv"
    path.write_text("old")
    with pytest.raises(OSError, match="full"), replacing(path) as draft:
        draft.write_text("half")
        raise OSError("full")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("old", [path])

    with replacing(path) as draft:
        draft.write_text("new")
    assert (path.read_text(), list(tmp_path.iterdir())) == ("new", [path])
