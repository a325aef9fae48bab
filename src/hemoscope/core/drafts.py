"""Replacing a file only once its new content is whole."""

import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write. It replaces `path` if the block ends well, and is removed if not."""
    # In the same folder, since only there is a rename atomic, and under a name of this thread's own.
    draft = path.with_name(f".{path.name}.{os.getpid()}-{threading.get_native_id()}.part")
    try:
        yield draft
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()


def write_whole(path: Path, content: bytes) -> None:
    """For what cannot be made again: it is on the disk before it takes the old file's place."""
    with replacing(path) as draft, draft.open("wb") as file:
        file.write(content)
        file.flush()
        os.fsync(file.fileno())
