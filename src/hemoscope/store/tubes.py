"""What a tube's label says, and whether two labels are of one tube."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any, Self

from hemoscope.cbc.sample import Sample
from hemoscope.store.details import Details
from hemoscope.store.errors import Conflict
from hemoscope.store.originals import printable

# Many analyzers number their samples from 1 each morning, so an id alone names one tube only for this long.
ONE_TUBE = timedelta(hours=12)
_LONGEST_ID = 200
_MOST_CHOICES = 200


@dataclass(frozen=True)
class Tube:
    specimen_id: str = ""
    patient_id: str = ""
    collected_at: datetime | None = None  # in UTC

    @classmethod
    def of_sample(cls, sample: Sample) -> Self:
        """A file with patient ids alone names its samples by those, and they are no specimen ids."""
        specimen_id, patient_id = (
            printable(each or "").strip()[:_LONGEST_ID] for each in (sample.id, sample.patient_id)
        )
        return cls("" if specimen_id == patient_id else specimen_id, patient_id, _in_utc(collection_time(sample)))

    @classmethod
    def of_case(cls, details: Details, cbc: Sample | None) -> "Tube":
        own = cls(details.specimen_id, details.patient_id, _in_utc(details.collected_at))
        counted = cls.of_sample(cbc or Sample())
        if same(counted.specimen_id, own.patient_id):  # the analyzer's one id field held the patient's
            counted = cls(collected_at=counted.collected_at)
        return own.completed_by(counted)

    def completed_by(self, other: "Tube") -> "Tube":
        return Tube(*(mine or theirs for mine, theirs in zip(vars(self).values(), vars(other).values(), strict=True)))

    def is_same(self, known: "Tube", known_for: timedelta) -> bool:
        """Whether this is a tube that is already known.

        >>> Tube("S-1", "P-1").is_same(Tube("s-1", "P-1"), timedelta(days=3))
        True
        >>> Tube("17").is_same(Tube("17"), timedelta(hours=1)), Tube("17").is_same(Tube("17"), timedelta(days=1))
        (True, False)
        """
        if not same(self.specimen_id, known.specimen_id) or differ(self.patient_id, known.patient_id):
            return False
        if self.collected_at and known.collected_at:
            return abs(self.collected_at - known.collected_at) <= ONE_TUBE
        return same(self.patient_id, known.patient_id) or known_for <= ONE_TUBE

    def clashes_with(self, known: "Tube", first_seen: datetime) -> bool:
        """One specimen id for two patients, with no collection time to show that the lab has reused it."""
        reused = self.collected_at and abs(self.collected_at - (known.collected_at or first_seen)) > ONE_TUBE
        return same(self.specimen_id, known.specimen_id) and differ(self.patient_id, known.patient_id) and not reused


def collection_time(sample: Sample) -> datetime | None:
    """As the file gave it, with or without a time zone; None where no case could have it."""
    try:
        return Details.model_validate({"collected_at": sample.collected_at}).collected_at
    except ValueError:
        return None


def check_same_specimen(details: Details, cbc: Sample) -> None:
    counted = Tube.of_sample(cbc)
    # Many analyzers have one id field, and labs fill it with either id.
    if differ(counted.specimen_id, details.specimen_id) and not same(counted.specimen_id, details.patient_id):
        raise Conflict(f"The CBC is of specimen {counted.specimen_id}, and this case is of {details.specimen_id}.")
    if differ(counted.patient_id, details.patient_id):
        raise Conflict(f"The CBC is of patient {counted.patient_id}, and this case is of {details.patient_id}.")


def sample_of_case(samples: list[Sample], details: Details, row: int | None = None) -> Sample:
    """The sample in that row, the only sample of a file, or the one among several that has the case's id."""
    if not samples:
        raise Conflict("The CBC file holds no patient's sample, only controls or blanks.")
    if row is not None:
        fitting, wanted = [each for each in samples if each.row == row], f"no patient's sample in row {row}"
    else:
        fitting = [each for each in samples if len(samples) == 1 or same(each.id, details.specimen_id)] or [
            each for each in samples if same(each.id, details.patient_id) or same(each.patient_id, details.patient_id)
        ]
        wanted = f"{len(fitting)} runs with this case's id" if fitting else f"{len(samples)} samples"
    if len(fitting) != 1:
        choices = [_choice(each) for each in (fitting or samples)[:_MOST_CHOICES]]
        raise Conflict(f"The CBC file has {wanted}: choose the row that belongs to this case.", samples=choices)
    return fitting[0]


def same(one: str | None, other: str) -> bool:
    return bool(one and other and one.strip().casefold() == other.casefold())


def differ(one: str, other: str) -> bool:
    return bool(one and other) and not same(one, other)


def _choice(sample: Sample) -> dict[str, Any]:
    return {name: getattr(sample, name) for name in ("row", "id", "patient_id", "collected_at", "values", "bounds")}


def _in_utc(moment: datetime | None) -> datetime | None:
    """A time with no zone is the server's. Its present offset serves, since Windows knows none before 1970."""
    return moment and moment.replace(tzinfo=moment.tzinfo or datetime.now().astimezone().tzinfo).astimezone(UTC)
