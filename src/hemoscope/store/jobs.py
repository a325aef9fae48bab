"""The durable queue: a case waits for as long as it has more photos than its film has fields.

No job is ever locked or leased, so a restart resumes at once. A result counts only if it continues the film exactly
where it ends; work that a second server did too is dropped, never doubled.
"""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, replace

import sqlalchemy as sa

from hemoscope.core.cells import Cells
from hemoscope.core.film import Film
from hemoscope.film.repeats import mark_repeats
from hemoscope.store import daily_checks
from hemoscope.store.accounts import ANALYSIS
from hemoscope.store.case import case_record
from hemoscope.store.database import Record
from hemoscope.store.film_format import film_to_bytes
from hemoscope.store.schema import cases, films, now, photos, thumbnails
from hemoscope.store.store import Store

_PHOTOS_A_TURN = 256


@dataclass(frozen=True)
class Turn:
    """A case's next photos. Cases take turns, so a large upload never holds up someone at the microscope."""

    case_id: str
    photos: list[Record]
    failed_starts: int  # earlier turns on the same photos that never finished


@dataclass(frozen=True)
class Analyzed:
    film: Film  # of one photo
    thumbnails: Mapping[int, bytes]  # by row


def next_turn(store: Store, busy: Collection[str] = ()) -> Turn | None:
    waiting = cases.c.waiting_since.is_not(None)
    longest_waiting = (
        sa.select(cases.c.id).where(waiting, cases.c.id.not_in(list(busy))).order_by(cases.c.waiting_since).limit(1)
    )
    with store.database.reading() as db:
        if (case_id := db.scalar(longest_waiting)) is None:
            return None
    with store.database.writing() as db:
        start = cases.update().where(cases.c.id == case_id, waiting)
        start = start.values(attempts=cases.c.attempts + 1, waiting_since=now())
        if (case := db.execute(start.returning(cases.c.analyzed, cases.c.attempts)).first()) is None:
            return None
        pending = photos.select().where(photos.c.case_id == case_id, photos.c.number >= case.analyzed)
        return Turn(
            case_id, list(db.execute(pending.order_by(photos.c.number).limit(_PHOTOS_A_TURN))), case.attempts - 1
        )


def forgive_failed_start(store: Store, turn: Turn) -> None:
    """The turn failed through no fault of its photos, so it does not count against them."""
    with store.database.writing() as db:
        db.execute(cases.update().where(cases.c.id == turn.case_id).values(attempts=turn.failed_starts))


def finish_turn(store: Store, turn: Turn, results: Sequence[Analyzed]) -> None:
    """Append the results of the turn's first photos to the case's film."""
    with store.database.reading() as db:
        record = case_record(db, turn.case_id)
        film = store.loader.film(db, record)
    if record.analyzed != turn.photos[0].number:
        return
    pictures, opinions, first_row = [], dict(film.opinions), len(film.cells)
    for each in results:
        pictures += [{"number": first_row + row, "jpeg": jpeg} for row, jpeg in each.thumbnails.items()]
        opinions |= {first_row + row: opinion for row, opinion in each.film.opinions.items()}
        first_row += len(each.film.cells)
    film = _extended(replace(film, opinions=opinions), [each.film for each in results])
    content = film_to_bytes(film)

    with store.database.writing() as db:
        if case_record(db, turn.case_id).analyzed != record.analyzed:
            return
        with store.editing_in(db, turn.case_id, ANALYSIS) as edit:
            db.execute(films.delete().where(films.c.case_id == turn.case_id))
            db.execute(films.insert().values(case_id=turn.case_id, content=content))
            if pictures:
                db.execute(thumbnails.insert().values(case_id=turn.case_id), pictures)
            done = len(film.fields) == edit.before.photos
            edit.values |= {"analyzed": len(film.fields), "attempts": 0, "waiting_since": None if done else now()}
            edit.values |= daily_checks.marked(db, edit.before, range(record.analyzed, len(film.fields)))
            edit.mark_changed("photos")
            if done:
                edit.record("analyze", f"Analyzed up to photo {len(film.fields)}", models=dict(film.models))


def _extended(film: Film, more: Sequence[Film]) -> Film:
    parts = [film.cells, *(each.cells.updated(slice(None), field=n) for n, each in enumerate(more, len(film.fields)))]
    fields = (*film.fields, *(each.fields[0] for each in more))
    # Photos can arrive before and after an upgrade: name every model that had a part, and assume the worst rates.
    models, false_rates = dict(film.models), dict(film.false_rates)
    for each in more:
        for slot, stamp in each.models.items():
            if stamp not in models.setdefault(slot, stamp).split(" + "):
                models[slot] += f" + {stamp}"
        false_rates |= {name: max(rate, false_rates.get(name, 0)) for name, rate in each.false_rates.items()}
    cells = mark_repeats(fields, Cells.joined(parts).updated(slice(None), repeat=False))
    return replace(film, fields=fields, cells=cells, models=models, false_rates=false_rates)
