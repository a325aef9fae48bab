"""The blood count's part of a film report."""

from hemoscope.cbc.analytes import ANALYTES, CORE
from hemoscope.cbc.sample import Sample
from hemoscope.core.labels import LABELS_OF_MAIN_TYPE
from hemoscope.report.table import Table
from hemoscope.screening.cbc_join import CbcJoin, analyzer_percent
from hemoscope.screening.names import number_text, range_text
from hemoscope.screening.result import FilmResult

_LISTED = (*CORE, "rbc", "hct", "mcv", "mch", "mchc", "rdw")
_SCREEN_WORDS = {
    "normal": "neither anemia nor acute leukemia",
    "anemia": "anemia",
    "leukemia": "possible leukemia",
    "combination": "possible leukemia, with anemia",
    None: "not possible",
}


def cbc_tables(result: FilmResult) -> list[Table]:
    join = result.cbc
    if not isinstance(join, CbcJoin):
        return []
    sample, values = join.sample, join.sample.values
    on_film = {}
    if join.corrected_wbc is not None:
        on_film["wbc"] = f"{number_text(join.corrected_wbc)} corrected"
    if estimate := join.platelet_estimate:
        on_film["plt"] = f"{estimate.value:.0f} ({estimate.interval[0]:.0f}–{estimate.interval[1]:.0f})"
    keys = [key for key in _LISTED if key in values or key in on_film]
    rows: list[tuple[str, ...]] = [
        (
            f"{ANALYTES[key].label}, {ANALYTES[key].unit}",
            sample.text_of(key) if key in values else "–",
            on_film.get(key, ""),
        )
        for key in keys
    ]
    for kind, labels in LABELS_OF_MAIN_TYPE.items():
        if (percent := analyzer_percent(sample, kind)) is not None:
            share = result.differential.together(*labels)
            seen = f"{number_text(share.percent)} ({range_text(*share.interval)})" if share.total else ""
            rows.append((f"{kind.capitalize()}s, %", number_text(percent), seen))

    flagged = {word for finding in sample.findings if finding.level != "none" for word in finding.code.split("_")}
    marked = tuple(row for row, key in enumerate(keys) if key in flagged or (key == "hb" and "anemia" in flagged))
    title = f"Blood count {sample.id}" if sample.id else "Blood count"
    return [Table(title, ("", "Analyzer", "With the film"), rows, _note(sample), marked)]


def _note(sample: Sample) -> str:
    text = f"Screen: {_SCREEN_WORDS[sample.screen]}."
    if sample.screen in ("leukemia", "combination") and sample.contributions:
        pushes = sorted(sample.contributions.items(), key=lambda pair: -pair[1])
        named = (f"{ANALYTES[key].label if key in ANALYTES else 'differential'} {push:+.1f}" for key, push in pushes)
        text += f" Log odds from each value: {', '.join(named)}."
    return " ".join([text, *sample.problems, *sample.caveats])
