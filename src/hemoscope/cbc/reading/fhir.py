"""FHIR Observations, loose or in Bundles and DiagnosticReports, as orders."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from hemoscope.cbc.reading.flag_cells import flags_in_comment
from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.makers import Maker, as_cell
from hemoscope.cbc.reading.numbers import NO_RESULT, WITHDRAWN
from hemoscope.cbc.reading.orders import Order, Test, test_named
from hemoscope.cbc.reading.specimens import CONTROL, names_other_fluid
from hemoscope.core.errors import InputError

Resource = dict[str, Any]

_RETRACTED = ("entered-in-error", "cancelled")
_CORRECTED = ("corrected", "amended")
_GROUPED_BY = ("subject", "tube", "id", "collected")
_ANY_SENDER = Maker("", frozenset())  # FHIR has no code for an unreliable value


def fhir_orders(documents: list[Any], headers: Headers) -> list[Order]:
    """Observations go together by their report or panel, and by the patient, specimen and time that each names."""
    source = _Source(documents, headers)
    for kind in ("DiagnosticReport", "Observation"):
        holders = [resource for resource in source.resources if resource["resourceType"] == kind]
        for holder in sorted(holders, key=lambda resource: "hasMember" not in resource):
            source.place(holder)
    return source.orders()


class _Source:
    def __init__(self, documents: list[Any], headers: Headers) -> None:
        self._headers = headers
        self.resources: list[Resource] = []
        self._scopes: dict[int, tuple[dict[str, Resource], ...]] = {}  # where each resource's references lead
        self._anywhere: dict[str, Resource] = {}
        for document in documents:
            in_document: dict[str, Resource] = {}
            for url, resource in _resources(document, ""):
                in_document |= {address: resource for address in (url, _address(resource)) if address}
                contained = [inner for inner in _each(resource, "contained") if "resourceType" in inner]
                own = {f"#{_text(inner, 'id')}": inner for inner in contained}  # each may call its own patient "#p"
                for each in (resource, *contained):
                    self.resources.append(each)
                    self._scopes[id(each)] = (own, in_document)
            self._anywhere |= in_document
        self._placed: set[int] = set()
        self._groups: dict[object, tuple[Order, list[Resource]]] = {}
        self._tests: dict[tuple[str, ...], Test] = {}

    def place(self, holder: Resource) -> None:
        if id(holder) in self._placed:
            return
        is_report = holder["resourceType"] == "DiagnosticReport"
        outer, members = self._about(holder), [holder]
        if is_report and not outer.get("id"):
            outer["id"] = _text(holder, "identifier", "value") or _text(holder, "id")
        grouped = is_report or "hasMember" in holder
        for member in members:  # it grows as panels are opened
            self._placed.add(id(member))
            inner = [*self._follow(member, "result"), *self._follow(member, "hasMember")]
            members += [each for each in inner if id(each) not in self._placed]
            self._placed.update(map(id, inner))
            own = self._about(member)
            if "subject" in member and "subject" in holder and own["subject"] != outer["subject"]:
                about = own
            else:
                about = outer | {role: text for role, text in own.items() if text and role != "collected"}
                about["collected"] = outer.get("collected") or own.get("collected", "")
            key = (id(holder) if grouped else None, *(about.get(role) for role in _GROUPED_BY))
            order, observations = self._groups.setdefault(key, (Order(about, len(self._groups)), []))
            observations.append(member)
            status = _text(holder, "status") if grouped else ""
            order.withdrawn, order.amends = status in _RETRACTED, status in _CORRECTED
            order.preliminary = status in ("preliminary", "partial")

    def orders(self) -> list[Order]:
        for order, observations in self._groups.values():
            del order.about["subject"]
            latest = {_text(each, "id") or id(each): each for each in observations}  # of each one's versions
            # A correction replaces a result wherever it stands, and a retracted one gives way to any that is left.
            turn = dict.fromkeys(_RETRACTED, 2) | dict.fromkeys(_CORRECTED, 1)
            for observation in sorted(latest.values(), key=lambda each: turn.get(_text(each, "status"), 0)):
                if observation["resourceType"] == "Observation":
                    self._add(order, observation)
                    order.flags += [flag for note in _each(observation, "note") for flag in _noted(note)]
        return [order for order, _ in self._groups.values()]

    def _follow(self, holder: Resource, name: str) -> list[Resource]:
        links = [_text(link, "reference") for link in _each(holder, name)]
        places = (*self._scopes[id(holder)], self._anywhere)
        targets = (next((at[to] for at in places for to in (link, _tail(link)) if to in at), None) for link in links)
        return [target for target in targets if target]

    def _about(self, resource: Resource) -> dict[str, str]:
        patient = next(iter(self._follow(resource, "subject")), {})
        specimen = next(iter(self._follow(resource, "specimen")), {})
        encounter = next(iter(self._follow(resource, "encounter")), {})
        patient_id = _text(patient, "identifier", "value") or _named(resource, "subject")
        tube = _text(specimen, "accessionIdentifier", "value") or _text(specimen, "identifier", "value")
        panel = " ".join(_names(resource, "code")[:2]) if resource["resourceType"] == "DiagnosticReport" else ""
        kind = " ".join(_names(specimen, "type")[:2]) or _text(resource, "specimen", "display")
        about = {
            "id": tube or _text(resource, "specimen", "identifier", "value"),
            "patient_id": patient_id,
            "sex": _text(patient, "gender"),
            "born": _text(patient, "birthDate"),
            "collected": _text(specimen, "collection", "collectedDateTime") or _time(resource),
            "ward": _text(encounter, "location", "location", "display"),
            "specimen": CONTROL
            if patient.get("resourceType") == "Device"
            else panel
            if names_other_fluid(panel)
            else kind,
        }
        # What tells two patients or tubes apart, even where it is not fit to show.
        subject = patient_id or (str(id(patient)) if patient else _text(resource, "subject", "display"))
        apart = {
            "subject": subject,
            "tube": str(id(specimen)) if specimen else _text(resource, "specimen", "reference"),
        }
        return {role: text for role, text in about.items() if text} | apart

    def _add(self, order: Order, observation: Resource) -> None:
        status = _text(observation, "status")
        for part in [observation, *_each(observation, "component")]:
            quantity = next(iter(_each(part, "valueQuantity")), {})
            unit = _text(quantity, "code") if "unitsofmeasure" in _text(quantity, "system") else ""
            names = (unit or _text(quantity, "unit") or _text(quantity, "code"), *_names(part, "code"))
            if (test := self._tests.get(names)) is None:
                test = self._tests[names] = test_named(names[1:], names[0], self._headers)
            value, flags = _value(part, quantity), _names(part, "interpretation")
            if status in _RETRACTED:
                if all(test.key != held.key for held, _ in order.results):
                    order.add(test, WITHDRAWN)
            elif value:
                cell = as_cell(value, flags, None, _ANY_SENDER) if test.kind == "count" else value
                order.add(test, cell, abnormal="A" in flags, corrects=status in _CORRECTED)


def _value(part: Resource, quantity: Resource) -> str:
    if "valueBoolean" in part:
        return "T" if _text(part, "valueBoolean").casefold() == "true" else "F"
    coded = _names(part, "valueCodeableConcept")
    value = _text(quantity, "comparator") + _text(quantity, "value") or _text(part, "valueInteger")
    return value or _text(part, "valueString") or next(reversed(coded), NO_RESULT if "dataAbsentReason" in part else "")


def _noted(note: Resource) -> list[str]:
    return flags_in_comment(_text(note, "text"))


def _names(holder: Resource, name: str) -> list[str]:
    """A concept's codes, then its words."""
    concepts = _each(holder, name)
    codings = [coding for concept in concepts for coding in _each(concept, "coding")]
    names = [_text(coding, part) for part in ("code", "display") for coding in codings]
    return [each for each in (*names, *(_text(concept, "text") for concept in concepts)) if each]


def _named(resource: Resource, name: str) -> str:
    """The id that a reference gives without being followed."""
    link = _text(resource, name, "reference").partition("/_history")[0]
    return _text(resource, name, "identifier", "value") or ("" if link.startswith("#") else link.rpartition("/")[2])


def from_xml(text: str) -> Resource:
    """FHIR's XML form as its JSON form, with every element a list."""
    if "<!DOCTYPE" in text or "hl7.org/fhir" not in text:
        raise InputError("XML or HTML that is not FHIR; save the table as CSV or as an Excel workbook")

    def convert(element: ElementTree.Element) -> Any:
        if "value" in element.attrib:
            return element.attrib["value"]
        name = element.tag.rpartition("}")[2]
        if name in ("resource", "contained") and len(element):
            return convert(element[0])
        converted: Resource = {"resourceType": name} if name[0].isupper() else {}
        for child in element:
            converted.setdefault(child.tag.rpartition("}")[2], []).append(convert(child))
        return converted

    try:
        return convert(ElementTree.fromstring(text))
    except ElementTree.ParseError as error:
        raise InputError(f"broken XML ({error})") from error


def _resources(resource: Any, url: str) -> Iterator[tuple[str, Resource]]:
    if isinstance(resource, dict) and "resourceType" in resource:
        yield url, resource
        for entry in _each(resource, "entry"):
            for inner in _each(entry, "resource"):
                yield from _resources(inner, _text(entry, "fullUrl"))


def _each(holder: Resource, name: str) -> list[Resource]:
    value = holder.get(name)
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _text(holder: Any, *path: str) -> str:
    """The first value along a path, or "" wherever the document is not shaped so."""
    for name in path:
        holder = holder.get(name) if isinstance(holder, dict) else None
        holder = holder[0] if isinstance(holder, list) and holder else holder
    return str(holder).encode(errors="replace").decode() if isinstance(holder, str | int | float) else ""


def _address(resource: Resource) -> str:
    return f"{resource['resourceType']}/{_text(resource, 'id')}"


def _tail(url: str) -> str:
    return "/".join(url.split("/")[-2:])


def _time(resource: Resource) -> str:
    return _text(resource, "effectiveDateTime") or _text(resource, "effectivePeriod", "start")
