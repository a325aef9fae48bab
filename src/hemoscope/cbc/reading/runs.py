"""Orders gathered into analyzer runs: a differential joins its count, a correction replaces, a rerun stands alone."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import polars as pl

from hemoscope.cbc.reading.headers import Meaning
from hemoscope.cbc.reading.numbers import WITHDRAWN
from hemoscope.cbc.reading.orders import Order, Test
from hemoscope.cbc.reading.specimens import WITHDRAWN_RUN, reason_for
from hemoscope.cbc.reading.table import MAX_COLUMNS, Table, unique_names
from hemoscope.core.errors import InputError

Results = dict[str, tuple[Test, str]]

_HEADERS = {"id": "Sample ID", "patient_id": "Patient ID", "born": "Date of birth", "flags": "Flags"}
_NOT_SCREENED = ("name", "priority", "sender", "tube")
_LOOK_BACK = 20  # runs under one id; some analyzers number every sample 1


@dataclass(eq=False, slots=True)
class Run:
    about: dict[str, str]
    results: Results
    flags: list[str]
    order: Order  # the latest that went into it

    def take(self, order: Order, results: Results) -> None:
        self.results.update(results)
        self.flags += order.flags
        self.about = {role: text for about in (order.about, self.about) for role, text in about.items() if text}
        self.order = order


def gather(orders: Iterable[Order]) -> list[Run]:
    """A result only ever joins a run of the tube and the patient that its own records name."""
    runs: list[Run] = []
    by_tube: dict[object, list[Run]] = {}
    for order in orders:
        about = order.about
        if order.other_fluid and not order.results and not reason_for(about.get("specimen", "")):
            about["specimen"] = order.other_fluid
        aside = reason_for(about.get("specimen", ""))
        tube = about.get("id") or (
            about.get("patient_id") and (about["patient_id"], about.get("collected"), about.get("tube"))
        )
        of_tube = by_tube.setdefault((tube, aside), []) if tube else []
        for turn, results in enumerate(_split(order)):
            if run := _run_to_join(order, results, of_tube[-_LOOK_BACK:], first=turn == 0):
                run.take(order, results)
            elif results or aside or order.flags or order.has_blanks:
                of_tube.append(Run(dict(about), results, list(order.flags), order))
                runs.append(of_tube[-1])
    return runs


def _split(order: Order) -> Iterator[Results]:
    """A test that comes again in one order, and not as a correction, starts another run."""
    results = {result[0].key: result for result in order.results}
    if len(results) < len(order.results):
        results, corrected = {}, set(order.corrected)
        for place, (test, cell) in enumerate(order.results):
            key = test.key
            if key in results and place not in corrected:
                held = results[key][0]
                if (held.name, held.unit) != (test.name, test.unit):  # the same analyte, reported a second way
                    key = f"{key} {test.name} {test.unit}"
                if key in results:
                    yield results
                    results, key = {}, test.key
            results[key] = (test, cell)
    yield results


def _run_to_join(order: Order, results: Results, of_tube: list[Run], *, first: bool) -> Run | None:
    if not of_tube:
        return None
    patient, collected = order.about.get("patient_id"), order.about.get("collected")
    candidates = [run for run in reversed(of_tube) if _same_patient(order.about, run.about)]
    same_day = [run for run in candidates if _same_day(collected, run.about.get("collected"))]
    if first and (order.amends or order.withdrawn):
        same_time = [run for run in same_day if run.about.get("collected") == collected]
        named = [run for run in candidates if patient and run.about.get("patient_id")]
        return next(iter(same_time or same_day or named), None)
    if not same_day:
        return None
    run = same_day[0]
    shared = results.keys() & run.results.keys()
    repeated = run.order.message == order.message and all(results[key][1] == run.results[key][1] for key in shared)
    if not first:
        return run if repeated and len(shared) == len(results) else None
    completes = not shared and (collected or _same_day(order.sent, run.order.sent))
    return run if completes or repeated or (run.order.preliminary and not order.preliminary) else None


def _same_patient(one: Mapping[str, str], other: Mapping[str, str]) -> bool:
    return all(one[role] == other[role] for role in ("patient_id", "born") if one.get(role) and other.get(role))


def _same_day(one: str | None, other: str | None) -> bool:
    """True unless both are given and differ."""
    return not one or not other or _day(one) == _day(other)


def _day(time: str) -> str:
    return time[:8] if time[:8].isdigit() else re.split(r"[T ]+(?=\d\d?:)", time)[0]


def runs_table(runs: list[Run], own_headers: Mapping[str, str] | None = None) -> Table:
    """One row for each run. `own_headers` gives the source's name for a role."""
    if not runs:
        raise InputError(
            "the message holds no blood-count result that is known by name; map one with --column 'CODE=hb'"
        )
    details: dict[str, list[str | None]] = {}
    columns: dict[tuple[str, str, Meaning], list[str | None]] = {}
    column_of: dict[Test, list[str | None]] = {}  # messages that were read apart have tests of their own
    for row, run in enumerate(runs):
        for test, cell in _best(run.results):
            if test not in column_of:
                column_of[test] = columns.setdefault((test.name, test.unit, test.meaning), [None] * len(runs))
                if len(columns) > MAX_COLUMNS:
                    raise InputError(f"more than {MAX_COLUMNS} different tests")
            column_of[test][row] = cell
        for role, text in _details(run).items():
            if text and role not in _NOT_SCREENED:
                if role not in details:
                    details[role] = [None] * len(runs)
                details[role][row] = text
    named = _HEADERS | dict(own_headers or {})
    names = [named.get(role, role.capitalize()) for role in details]
    names = unique_names([*names, *(f"{name} ({unit})" if unit else name for name, unit, _ in columns)])
    cells = pl.DataFrame(
        dict(zip(names, [*details.values(), *columns.values()], strict=True)), dict.fromkeys(names, str)
    )
    meanings = [*(Meaning(role, chosen=True) for role in details), *(meaning for _, _, meaning in columns)]
    return Table(cells, meanings=dict(zip(names, meanings, strict=True)))


def _details(run: Run) -> dict[str, str]:
    about = run.about | {"flags": "; ".join(dict.fromkeys(run.flags))}
    about["collected"] = about.get("collected") or run.order.sent
    if run.order.withdrawn or (run.results and all(cell == WITHDRAWN for _, cell in run.results.values())):
        about["specimen"] = WITHDRAWN_RUN
    return about


def _best(results: Results) -> Iterable[tuple[Test, str]]:
    """A manual count stands for the analyzer's, as a count and as a percentage; a corrected WBC for the uncorrected."""
    if " " not in "".join(results):
        return results.values()
    best: dict[str, int] = {}
    for test, _ in results.values():
        stem = test.meaning.role.removesuffix("_pct")
        best[stem] = min(test.meaning.rank, best.get(stem, test.meaning.rank))
    return [
        each for each in results.values() if each[0].meaning.rank == best[each[0].meaning.role.removesuffix("_pct")]
    ]
