"""A video in the queue: its views become photos, which then take their turns like any others."""

import io
from collections.abc import Callable, Iterator

from hemoscope.core.errors import Refusal
from hemoscope.film.analyzer import Analyzer
from hemoscope.film.live.video import MOST_VIEWS, views_of_video
from hemoscope.store import videos
from hemoscope.store.database import Record
from hemoscope.store.originals import Upload
from hemoscope.store.pictures import photo_path
from hemoscope.store.store import Store


def unpack(store: Store, video: Record, analyzer: Analyzer, partway: Callable[[float], None]) -> Refusal | None:
    """Gives the reason if some of it could not be read. The video then stays in the list, to say so."""
    names: list[str] = []
    refusal: Refusal | None = None
    most = min(MOST_VIEWS, videos.room_for_views(store, video))

    def uploads() -> Iterator[Upload]:
        nonlocal refusal
        for view in views_of_video(photo_path(store, video), video.name, analyzer, partway, most):
            if view.jpeg:
                names.append(view.field.file)
                yield Upload(f"view-{len(names):04}.jpg", io.BytesIO(view.jpeg))
            else:
                refusal = view.field.refusal

    with store.originals.staging(uploads()) as staged:
        if names:
            videos.add_views(store, video, staged, names, in_its_place=refusal is None)
    return refusal
