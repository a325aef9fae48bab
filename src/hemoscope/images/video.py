"""A video file's frames, upright and one at a time."""

import math
import os
from collections.abc import Generator
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import NDArray

from hemoscope.core.errors import InputError
from hemoscope.images.failures import reading
from hemoscope.images.pixels import check_size

os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")  # its complaints about a damaged file would bury ours

VIDEO_SUFFIXES = frozenset((".mp4", ".m4v", ".mov", ".avi", ".mkv", ".webm"))
MOST_MINUTES = 30
_MP4_BOXES = (b"ftyp", b"moov", b"mdat", b"wide", b"free", b"skip")
_USUAL_FPS, _MOST_FPS = 30, 480
_LEAST_READ, _END_SLACK_S = 0.9, 1.0  # a stated length is an estimate, and the sound may last longer


@dataclass(frozen=True, eq=False)
class Frame:
    seconds: float
    bgr: NDArray[np.uint8]  # as decoded, since most frames are only glanced at
    share: float  # of the video that has been read, or 0 where it states no length


def is_video_name(name: str) -> bool:
    return Path(name).suffix.lower() in VIDEO_SUFFIXES


def read_frames(path: Path, name: str, *, per_second: float) -> Generator[Frame, None, None]:
    """About so many frames a second. Raises InputError, after the frames before the damage if it is cut short."""
    with reading(name):
        capture = _opened(path)
    try:
        fps, count = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        stated_s = count / fps if fps > 0 and 0 < count < 2**31 else 0
        _check_length(name, stated_s)
        with reading(name):
            check_size(int(capture.get(cv2.CAP_PROP_FRAME_WIDTH)), int(capture.get(cv2.CAP_PROP_FRAME_HEIGHT)), None)
        step_s = 1 / (fps if 0 < fps <= _MOST_FPS else _USUAL_FPS)
        seconds, given_s = -step_s, -math.inf
        while capture.grab():
            stamp_s = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            seconds = stamp_s if stamp_s > seconds else seconds + step_s
            _check_length(name, seconds)
            if seconds - given_s >= 0.9 / per_second and (bgr := capture.retrieve()[1]) is not None:
                given_s = seconds
                yield Frame(seconds, np.asarray(bgr, np.uint8), min(1, seconds / stated_s) if stated_s else 0)
    finally:
        capture.release()
    if given_s < 0:
        raise InputError(f"{name}: cannot be read: none of its frames can be decoded; save it as H.264 or VP9")
    if seconds + step_s < min(_LEAST_READ * stated_s, stated_s - _END_SLACK_S):
        raise InputError(f"{name}: the video is cut short or damaged after {seconds:.0f} of its {stated_s:.0f} seconds")


def _opened(path: Path) -> cv2.VideoCapture:
    with path.open("rb") as file:
        head = file.read(12)
    # FFmpeg would also follow a playlist of this name to other files and hosts.
    if not (head[4:8] in _MP4_BOXES or head[8:] == b"AVI " or head.startswith(b"\x1a\x45\xdf\xa3")):
        raise ValueError("it is not an MP4, MOV, AVI, MKV or WebM video" if head else "the file is empty")
    cv2.utils.logging.setLogLevel(cv2.utils.logging.LOG_LEVEL_ERROR)  # or it warns of each file that it cannot open
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        raise ValueError("the video is cut short or damaged, or has no picture that can be decoded")
    capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
    return capture


def _check_length(name: str, seconds: float) -> None:
    if seconds > 60 * MOST_MINUTES:
        raise InputError(f"{name}: a video can last at most {MOST_MINUTES} minutes; cut it into parts")
