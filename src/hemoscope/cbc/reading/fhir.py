"""FHIR Observations, loose or in Bundles and DiagnosticReports."""

from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from hemoscope.cbc.reading.headers import Headers
from hemoscope.cbc.reading.messages import NO_RESULT, Order
from hemoscope.core.errors import InputError

Resource = dict[str, Any]


def fhir_orders(documents: list[Any], headers: Headers) -> list[Order]:
    """One order for each report; observations outside a report go together by patient, specimen and time."""
    found = [pair for document in documents for pair in _resources(document, "")]
    by_address = {address: resource for url, resource in found for address in (url, _address(resource)) if address}

    def follow(holder: Resource, name: str) -> list[Resource]:
        contained = {f"#{_text(inner, 'id')}": inner for inner in _each(holder, "contained")}
        links = [_text(link, "reference") for link in _each(holder, name)]
        targets = (contained.get(to) or by_address.get(to) or by_address.get(_tail(to)) for to in links)
        return [target for target in targets if target]

    def order_for(resource: Resource, name: str) -> Order:
        patient = next(iter(follow(resource, "subject")), {})
        specimen = next(iter(follow(resource, "specimen")), {})
        return Order(
            _text(specimen, "accessionIdentifier", "value") or _text(specimen, "identifier", "value") or name,
            _text(patient, "identifier", "value") or _text(resource, "subject", "reference").rpartition("/")[2],
            _text(patient, "gender"),
            _text(patient, "birthDate"),
            _time(resource),
        )

    orders: dict[object, Order] = {}
    placed: set[int] = set()
    for _, report in found:
        if report["resourceType"] == "DiagnosticReport":
            order = order_for(report, _text(report, "identifier", "value") or _text(report, "id"))
            if _text(report, "status") not in ("entered-in-error", "cancelled"):
                orders[id(report)] = order
            members = follow(report, "result")
            for observation in [*members, *(inner for outer in members for inner in follow(outer, "hasMember"))]:
                placed.add(id(observation))
                _add(order, observation, headers)
    for _, observation in found:
        if observation["resourceType"] == "Observation" and id(observation) not in placed:
            key = (*(_text(observation, name, "reference") for name in ("subject", "specimen")), _time(observation))
            _add(orders.setdefault(key, order_for(observation, "")), observation, headers)
    return list(orders.values())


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


def _add(order: Order, observation: Resource, headers: Headers) -> None:
    if _text(observation, "status") in ("entered-in-error", "cancelled"):
        return
    for part in [observation, *_each(observation, "component")]:
        codings = [coding for code in _each(part, "code") for coding in _each(code, "coding")]
        names = [_text(coding, name) for name in ("code", "display") for coding in codings]
        quantity = next(iter(_each(part, "valueQuantity")), {})
        value = _text(quantity, "comparator") + _text(quantity, "value")
        value = value or _text(part, "valueString") or (NO_RESULT if "dataAbsentReason" in part else "")
        if value:
            unit = _text(quantity, "code") if "unitsofmeasure" in _text(quantity, "system") else ""
            corrects = _text(observation, "status") in ("corrected", "amended")
            names.append(_text(part, "code", "text"))
            order.add(
                names, unit or _text(quantity, "unit") or _text(quantity, "code"), value, headers, corrects=corrects
            )


def _resources(resource: Any, url: str) -> Iterator[tuple[str, Resource]]:
    if isinstance(resource, dict) and "resourceType" in resource:
        yield url, resource
        for inner in _each(resource, "contained"):
            yield from _resources(inner, "")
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
