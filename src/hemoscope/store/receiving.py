"""Reading the inbox. Messages are screened many at a time, and each is settled in the transaction that files it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import sqlalchemy as sa

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.orders import Order
from hemoscope.cbc.reading.runs import Run, gather
from hemoscope.cbc.reading.sources import decoded, read_orders
from hemoscope.cbc.result import CbcResult
from hemoscope.core.errors import InputError
from hemoscope.links import orders as lis
from hemoscope.links.envelope import ORDER_TYPES, Header
from hemoscope.store import alerting, context, day_lists, following, inbox, lis_orders, runs
from hemoscope.store.cbc_lists import MAX_SAMPLES
from hemoscope.store.database import Record, insert_all, select_among
from hemoscope.store.errors import Conflict
from hemoscope.store.originals import printable
from hemoscope.store.schema import inbox_parts
from hemoscope.store.schema import runs as runs_table
from hemoscope.store.store import Store

_Place = tuple[int, int]  # a message's number, and the place of a group of results in it
_LOOK_BACK = 10  # earlier parts of one tube; some analyzers give every sample one id
_NAME = "It"  # for the message, at the start of a cause


@dataclass
class _Batch:
    messages: Sequence[Record]
    result: CbcResult
    parts: dict[_Place, Order] = field(default_factory=dict)
    made_by: list[_Place] = field(default_factory=list)  # for each row of the result, the part that completed it
    replaces: dict[int, str] = field(default_factory=dict)  # by row: the stored run that it corrects or completes


class Receiver:
    def __init__(self, store: Store, options: Mapping[str, Any], failed: Callable[[Exception], None]) -> None:
        """`options` are reading options of `screen_cbc`. `failed` hears of faults that are not a message's own."""
        self._store, self._options, self._failed = store, options, failed
        self._headers = Headers(options.get("columns"))

    def read_next(self) -> int:
        """Read the next messages that wait, and say how many there were."""
        with self._store.database.reading() as db:
            messages = inbox.waiting(db)
        self._headers.tests.clear()  # or a sender could fill the memory with spellings
        orders = [each for each in messages if (header := Header.of(each.content)) and header.type in ORDER_TYPES]
        self._attempt(self._read_orders, orders)
        together: list[Record] = []
        parts: dict[int, list[Order]] = {}
        for message in (each for each in messages if each not in orders):
            parts[message.number] = own = self._parts_of(message)
            # A value with no unit borrows evidence from its neighbors, and must read the same whoever those are.
            if own and all(test.unit for part in own for test, _ in part.results):
                together.append(message)
                continue
            self._attempt(partial(self._read_results, parts), together)
            self._attempt(partial(self._read_results, parts) if own else self._read_file, [message])
            together = []
        self._attempt(partial(self._read_results, parts), together)
        return len(messages)

    def _attempt(self, read: Callable[[Sequence[Record]], None], messages: Sequence[Record]) -> None:
        """One message's fault holds up no other. If the database fails, they all wait for the next try."""
        try:
            if messages:
                read(messages)
        except (sa.exc.OperationalError, sa.exc.TimeoutError):
            raise
        except Exception as error:
            if len(messages) > 1:
                for each in messages:
                    self._attempt(read, [each])
                return
            cause = str(error).removeprefix(f"{_NAME}: ")
            if not isinstance(error, InputError):
                self._failed(error)
                cause = "Something went wrong in the server. Its log says where."
            try:
                with self._store.database.writing() as db:
                    inbox.settle(db, [messages[0].number], "unreadable", cause[:1].upper() + cause[1:])
            except Conflict:
                pass

    def _read_orders(self, messages: Sequence[Record]) -> None:
        read = {each.number: lis.read_orders(decoded(each.content, None)[0]) for each in messages}
        with self._store.database.writing() as db:
            for number, orders in read.items():
                lis_orders.save(db, number, orders)
        # Saving twice does no harm, so a crash before the messages are settled only repeats these steps.
        following.follow_orders(self._store, [order for orders in read.values() for order in orders])
        with self._store.database.writing() as db:
            for number, (first, *_) in read.items():
                note = f"Order for {first.specimen_id}" if first.specimen_id else f"Patient {first.patient.id}"
                inbox.settle(db, [number], "read", note)

    def _parts_of(self, message: Record) -> list[Order]:
        """Empty unless it is HL7 or ASTM and says something of a count. The rest is read as a file, for its cause."""
        try:
            parts = read_orders(message.content, self._headers)
        except Exception:
            return []
        for part in parts:
            part.message = message.number
        return parts if any(part.results or part.flags or part.withdrawn for part in parts) else []

    def _read_file(self, messages: Sequence[Record]) -> None:
        self._file(_Batch(messages, self._screen(messages[0].content)))

    def _read_results(self, parts_of: Mapping[int, list[Order]], messages: Sequence[Record]) -> None:
        """A later message may correct, withdraw or complete a run, so a tube's earlier ones are gathered with it."""
        new = _by_place({each.number: parts_of[each.number] for each in messages})
        with self._store.database.reading() as db:
            query = inbox_parts.select().order_by(inbox_parts.c.message.desc())
            by_tube: dict[str, list[Record]] = {}
            for row in select_among(db, query, inbox_parts.c.tube, filter(None, map(_tube, new.values()))):
                by_tube.setdefault(row.tube, []).append(row)
            stored = {(row.message, row.place): row.run for rows in by_tube.values() for row in rows[:_LOOK_BACK]}
            earlier = {each.number: self._parts_of(each) for each in inbox.contents(db, [at for at, _ in stored])}
        old = {place: part for place, part in _by_place(earlier).items() if place in stored}
        place_of = {part: place for place, part in (old | new).items()}
        before, after = gather(old.values()), gather([*old.values(), *new.values()])
        changed: list[Run] = []
        replaces = {}
        for number, run in enumerate(after):
            if place_of[run.order] in new:
                changed.append(run)
                if number < len(before) and (former := stored[place_of[before[number].order]]):
                    replaces[len(changed)] = former
        self._file(_Batch(messages, self._screen(changed), new, [place_of[run.order] for run in changed], replaces))

    def _screen(self, source: bytes | list[Run]) -> CbcResult:
        result = self._store.screen_cbc(source, name=_NAME, **self._options)
        if len(result) > MAX_SAMPLES:
            raise InputError(f"It holds more than {MAX_SAMPLES:,} samples, so split it.")
        return result

    def _file(self, batch: _Batch) -> None:
        store, result = self._store, batch.result
        judged = context.judged(store, result.rows)
        with store.database.writing() as db:
            run_ids = runs.record(db, result.rows, batch.messages[0].fingerprint, judged)
            run_of = dict(zip((each.row for each in judged), run_ids, strict=True))
            aside = [each.to_dict() for each in result.set_aside]
            list_id = day_lists.append(db, dict(zip(run_ids, judged, strict=True)), result.notes, aside)
            inbox.settle(db, [each.number for each in batch.messages], "read", "Results", list_id)
            made = {place: run_of.get(row) for row, place in enumerate(batch.made_by, 1)}
            insert_all(db, inbox_parts, [_part_row(*each, made.get(each[0])) for each in batch.parts.items()])

            successors = {
                former: run_of.get(row) for row, former in batch.replaces.items() if former != run_of.get(row)
            }
            # A correction may bring back the very values of a run that an earlier one replaced.
            standing = [run_of[row] for row in batch.replaces if row in run_of]
            for ids, replaced in ((standing, False), (list(successors), True)):
                if ids:
                    db.execute(runs_table.update().where(runs_table.c.id.in_(ids)).values(replaced=replaced))
            query = sa.select(*runs_table.c["id", "specimen", "level"])
            touched = select_among(db, query, runs_table.c.id, [*run_ids, *successors])
            following.follow_runs(store, db, [each for each in touched if each.id not in successors], successors)
            urgent = (each.specimen for each in touched if each.level == "urgent")
            alerting.follow(db, urgent, store.channels.recipients(""))


def _by_place(parts_of: Mapping[int, list[Order]]) -> dict[_Place, Order]:
    return {(number, place): part for number, parts in parts_of.items() for place, part in enumerate(parts)}


def _tube(part: Order) -> str:
    return _short(part.about.get("id") or part.about.get("patient_id", ""))


def _part_row(place: _Place, part: Order, run: str | None) -> dict[str, Any]:
    about = {"name": _short(part.about.get("name", "")), "stat": part.about.get("priority") in ("S", "STAT")}
    return {"message": place[0], "place": place[1], "tube": _tube(part), "run": run, **about}


def _short(text: str) -> str:
    return printable(text)[:200]
