"""One error for every way in which a decoder can fail."""

from collections.abc import Iterator
from contextlib import contextmanager

from PIL.Image import DecompressionBombError

from hemoscope.core.errors import InputError


@contextmanager
def reading(name: str) -> Iterator[None]:
    """Turn a failure into an InputError that names the file and the cause."""
    try:
        yield
    except InputError:
        raise
    except MemoryError as error:
        raise InputError(f"{name}: cannot be read: there is not enough memory to decode it") from error
    except Exception as error:  # on damaged files the decoders raise a dozen unrelated types
        cause = " ".join(str(getattr(error, "strerror", None) or error).split())
        if not isinstance(error, OSError | ValueError | DecompressionBombError):
            cause = f"the file is damaged ({cause})"
        raise InputError(f"{name}: cannot be read: {cause}") from error
