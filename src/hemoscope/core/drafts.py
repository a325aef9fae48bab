"""Replacing a file only once its new content is whole."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def draft_beside(path: Path) -> Path:
    """A hidden name of this process's own. It is in the same folder, since only there is a rename atomic."""
    return path.with_name(f".{path.name}.{os.getpid()}.part")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Gives a draft to write. It replaces `path` if the block ends well, and is removed if not."""
    draft = draft_beside(path)
    try:
        yield draft
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
