import struct
from dataclasses import replace

import cv2
import numpy as np
import pytest
from film.stage_films import FILMING, FRAME_PX, stretch, window

from hemoscope import analyze_film
from hemoscope.core.cells import Cells
from hemoscope.core.errors import InputError
from hemoscope.core.place import Place
from hemoscope.drawing.optics import as_jpeg
from hemoscope.drawing.video import filmed, meander, write_video
from hemoscope.film.repeats.marking import _clear_of_dust
from hemoscope.images.jpeg import with_comment
from hemoscope.images.video import read_frames


def counts(result):
    cells = result.film.cells
    return [int((cells.is_kind(kind) & cells.counted).sum()) for kind in ("red", "white")]


def two_stops(path, fps=10):
    return write_video(path, [window(0, 0)] * 4 + [window(700, 200)] * 4, fps)


@pytest.mark.parametrize(
    ("overlap", "filming"),
    [(0.25, FILMING), (0.25, replace(FILMING, stop_s=0, move_s=1, shutter=0.02))],
    ids=["with stops", "without a stop"],
)
def test_a_video_counts_what_one_image_of_its_area_does(tmp_path, overlap, filming):
    stops = meander(stretch().shape[1::-1], FRAME_PX, overlap)
    video = write_video(tmp_path / "film.mp4", filmed(stretch(), [*stops, *stops[-2::-1]], filming), filming.fps)
    (red, white), (whole_red, whole_white) = counts(analyze_film(video)), counts(analyze_film(stretch()))
    assert red == pytest.approx(whole_red, rel=0.05)
    assert white == whole_white == 7


def test_a_white_cell_in_an_overlap_too_thin_for_a_proof_counts_once(tmp_path):
    whole = analyze_film(stretch()).film.cells
    x, y = min(whole.centers()[whole.is_kind("white")].tolist(), key=lambda center: abs(center[0] - 600))
    top = int(np.clip(y - 180, 0, 280))
    frames = [window(int(x) + 20 - FRAME_PX[0], top)] * 3 + [window(int(x) - 20, top)] * 3
    cells = analyze_film(write_video(tmp_path / "film.avi", frames, 10)).film.cells
    at_the_seam = cells.is_kind("white") & (np.abs(cells.centers()[:, 0] - np.where(cells.field, 20, 460)) < 20)
    assert sorted(cells.counted[at_the_seam].tolist()) == [False, True]


def test_a_cell_under_a_speck_counts_where_it_is_seen_clear():
    cells = Cells.of(5, same_cell=[0, 0, 0, 3, 3], repeat=[0, 1, 1, 0, 1], dust=[1, 0, 0, 1, 1])
    assert _clear_of_dust(cells).counted.tolist() == [False, True, False, False, False]


def test_a_place_that_the_cells_refute_is_ignored(tmp_path):
    for name, pixels, corner in (("a.jpg", window(0, 0), 0j), ("b.jpg", window(700, 200), 0.1j)):
        (tmp_path / name).write_bytes(with_comment(as_jpeg(pixels, 92), Place("one", corner).text))
    film = analyze_film(tmp_path).film
    assert all(field.place for field in film.fields)
    assert not film.cells.repeat.any()


@pytest.mark.parametrize("suffix", ["mp4", "MOV", "avi", "mkv", "webm"])
def test_each_container_is_read_from_a_folder_and_its_views_reach_the_report(tmp_path, suffix):
    (tmp_path / "in").mkdir()
    two_stops(tmp_path / f"film.{suffix}").rename(tmp_path / "in" / f"Hämato 100%d.{suffix}")
    result = analyze_film(tmp_path / "in")
    assert [field.usable for field in result.film.fields] == [True, True]
    assert f".{suffix} [0:00." in result.film.fields[1].file
    assert np.abs(result.sources[1].open().read(FRAME_PX) - window(700, 200).astype(int)).mean() < 6
    assert result.to_html().count("data:image/jpeg") > 2


def test_a_phones_rotation_is_applied(tmp_path):
    path = two_stops(tmp_path / "film.mp4")
    content, one = path.read_bytes(), 1 << 16
    at = content.index(b"tkhd") + 44
    path.write_bytes(content[:at] + struct.pack(">5i", 0, one, 0, -one, 0) + content[at + 20 :])
    upright = next(read_frames(path, "film", per_second=1)).bgr[..., ::-1]
    assert np.abs(upright - np.rot90(window(0, 0), -1).astype(int)).mean() < 6


def test_a_video_without_a_usable_view_says_why(tmp_path):
    video = write_video(tmp_path / "film.mp4", [cv2.GaussianBlur(window(0, 0), (0, 0), 5)] * 5, 10)
    result = analyze_film(video)
    assert [(field.file, field.refusal.code) for field in result.film.fields] == [(str(video), "blurred")]
    assert result.level == "insufficient"


def test_a_video_that_is_cut_short_gives_its_views_and_says_so(tmp_path):
    path = two_stops(tmp_path / "film.avi", fps=2)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    *views, damage = analyze_film(path).film.fields
    assert [view.usable for view in views] == [True]
    assert "cut short" in damage.refusal.detail


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (b"#EXTM3U\n#EXTINF:1,\nother.mp4\n", "not an MP4"),
        (b"\0\0\0\x18ftypisom" + bytes(99), "damaged"),
    ],
)
def test_what_is_no_video_is_refused_with_its_cause(tmp_path, content, cause):
    (tmp_path / "film.mp4").write_bytes(content)
    with pytest.raises(InputError, match=f"film.mp4: .*{cause}"):
        analyze_film(tmp_path / "film.mp4")


def test_a_video_past_the_limit_is_refused_before_any_frame(tmp_path):
    path = write_video(tmp_path / "film.avi", [np.zeros((16, 16, 3), np.uint8)] * 1802, 1)
    with pytest.raises(InputError, match="at most 30 minutes"):
        next(read_frames(path, "film", per_second=1))
