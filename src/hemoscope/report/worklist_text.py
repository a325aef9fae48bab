"""The words that every form of the worklist shares."""

from hemoscope.cbc.analytes import ANALYTES
from hemoscope.cbc.result import CbcResult
from hemoscope.core.findings import LEVELS

CAUTION = (
    "A screen, not a diagnosis. The leukemia score is a probability where half of all samples are leukemia; "
    "a patient's own risk is far lower."
)


def tally(result: CbcResult) -> dict[str, int]:
    summary = result.summary
    counts = {level: int((summary["level"] == level).sum()) for level in LEVELS}
    return counts | {"film": int(summary["action"].str.contains("film").sum())}


def result_words(result: str) -> str:
    return {"leukemia": "possible leukemia", "combination": "possible leukemia, with anemia"}.get(result, result)


def column_readings(result: CbcResult) -> list[tuple[str, str, str]]:
    """Header, what it was read as, and its unit."""
    return [
        (
            column.header,
            ANALYTES[column.read_as].label if column.read_as in ANALYTES else column.read_as or "not used",
            f"{column.unit}, {column.unit_is}" if column.unit else "",
        )
        for column in result.columns
    ]
