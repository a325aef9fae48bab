"""An uploaded video's views, which take its place among the case's photos. The video stays in the case's folder."""

from collections.abc import Iterable

from hemoscope.store.accounts import ANALYSIS
from hemoscope.store.database import Record
from hemoscope.store.intake import MAX_PHOTOS
from hemoscope.store.originals import Staged
from hemoscope.store.schema import photos
from hemoscope.store.store import Store


def room_for_views(store: Store, video: Record) -> int:
    return int(max(0, MAX_PHOTOS - store.case(video.case_id).record.photos))


def add_views(store: Store, video: Record, staged: Staged, names: Iterable[str], *, in_its_place: bool) -> None:
    """Nothing happens if another server has dealt with the video since its row was read."""
    views = [vars(each) | {"name": name} for each, name in zip(staged.photos, names, strict=True)]
    its_row = (photos.c.case_id == video.case_id) & (photos.c.number == video.number) & (photos.c.path == video.path)
    with store.editing(video.case_id, ANALYSIS) as edit:
        before = edit.before
        if before.analyzed > video.number or not edit.db.execute(photos.select().where(its_row)).first():
            return
        text = f"Kept {len(views)} view{'s' * (len(views) != 1)} of the video {video.name}"
        edit.record("video", text, path=video.path, sha256=video.sha256)
        if in_its_place:
            edit.db.execute(photos.update().where(its_row).values(views.pop(0)))
        if views:
            rows = [view | {"case_id": before.id, "number": n} for n, view in enumerate(views, before.photos)]
            edit.db.execute(photos.insert(), rows)
        late = before.late_photos and before.late_photos + len(views)
        edit.values |= {"photos": before.photos + len(views), "late_photos": late, "attempts": 0}
        store.originals.keep(staged, video.case_id)
