"""Whether a 429 is worth waiting out. Decided from its fields: providers word both kinds alike."""

import json
import math
from typing import Any

_SPENT_CODES = ("insufficient_quota", "credit_balance_exhausted")
_SPENT_ENDINGS = ("_spend_limit_exceeded", "_usage_limit_exceeded")


def wait_before_retry(body: bytes, retry_after: str | None, back_off_s: float) -> float:
    """Seconds; infinite where the quota is spent."""
    error = _error_in(body)
    details = _objects(error.get("details"))
    codes = [str(error.get(key)) for key in ("type", "code")]
    quotas = [str(item.get("quotaId")) for detail in details for item in (detail, *_objects(detail.get("violations")))]
    if any(code in _SPENT_CODES or code.endswith(_SPENT_ENDINGS) for code in codes):
        return math.inf
    if any("PerDay" in quota for quota in quotas):
        return math.inf
    return max(back_off_s, _seconds(retry_after), *(_seconds(detail.get("retryDelay")) for detail in details))


def _error_in(body: bytes) -> dict[str, Any]:
    try:
        document = json.loads(body)
    except (ValueError, RecursionError):
        return {}
    errors = [error for item in _objects(document) for error in _objects(item.get("error"))]
    return errors[0] if errors else {}


def _objects(value: Any) -> list[dict[str, Any]]:
    """Gemini may wrap its one object in an array."""
    return [item for item in (value if isinstance(value, list) else [value]) if isinstance(item, dict)]


def _seconds(text: Any) -> float:
    try:
        return max(0.0, float(str(text).removesuffix("s")))
    except ValueError:
        return 0.0
