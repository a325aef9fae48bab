"""Asking an OpenAI-compatible endpoint. No failure is raised: each becomes an unavailable opinion."""

import math
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

import httpx

from hemoscope.core.opinion import Opinion
from hemoscope.opinion.limits import wait_before_retry
from hemoscope.opinion.question import Question, opinion_in, request_body
from hemoscope.opinion.settings import Endpoint, Settings

BACK_OFF_S = (1.0, 4.0)  # before each retry
_LONGEST_WAIT_S = 65.0  # enough for a per-minute limit
_LONGEST_WAIT_WITH_FALLBACK_S = 5.0
_LONGEST_REPLY_BYTES = 2**20
_AT_ONCE = 4
_LASTING_ERRORS = (401, 403, 404)


def ask(questions: Sequence[Question], settings: Settings) -> list[Opinion]:
    """One opinion for each question, in order."""
    if not questions:
        return []
    try:
        http = httpx.Client(timeout=settings.timeout_s, trust_env=False, proxy=settings.proxy)
    except (ValueError, ImportError, httpx.InvalidURL):
        return [Opinion("unavailable", "HEMOSCOPE_LLM_PROXY is not an HTTP proxy's address")] * len(questions)
    with http, ThreadPoolExecutor(_AT_ONCE) as pool:
        consultation = _Consultation(http, settings)
        first = consultation.opinion(questions[0])  # alone, so that a dead endpoint costs one request
        return [first, *pool.map(consultation.opinion, questions[1:])]


class _Consultation:
    """Remembers, for one film, which endpoints are not worth asking again."""

    def __init__(self, http: httpx.Client, settings: Settings) -> None:
        self._http = http
        self._settings = settings
        self._limited: dict[Endpoint, str] = {}
        self._broken: dict[Endpoint, str] = {}

    def opinion(self, question: Question) -> Opinion:
        for endpoint in self._settings.endpoints:
            if endpoint not in self._limited and (opinion := self._from(endpoint, question)):
                return opinion
        return Opinion("unavailable", self._limited[endpoint], endpoint.model)

    def _from(self, endpoint: Endpoint, question: Question) -> Opinion | None:
        """None where the endpoint is out of quota, or stays rate-limited."""
        is_last = endpoint is self._settings.endpoints[-1]
        for back_off in (*BACK_OFF_S, None):
            if endpoint in self._broken:
                return Opinion("unavailable", self._broken[endpoint], endpoint.model)
            try:
                response, body = self._post(endpoint, question)
            except (httpx.HTTPError, httpx.InvalidURL, ValueError) as error:
                # Only the kind of failure is told: a message could hold the address or the key.
                self._broken[endpoint] = f"the endpoint gave no reply ({type(error).__name__})"
                return Opinion("unavailable", self._broken[endpoint], endpoint.model)
            if response.is_success:
                return opinion_in(body, endpoint.model)
            if response.status_code != httpx.codes.TOO_MANY_REQUESTS:
                reason = f"the endpoint answered HTTP {response.status_code}"
                if response.status_code in _LASTING_ERRORS:
                    self._broken[endpoint] = reason
                return Opinion("unavailable", reason, endpoint.model)
            wait = wait_before_retry(body, response.headers.get("retry-after"), back_off or 0)
            if back_off is None or wait > (_LONGEST_WAIT_S if is_last else _LONGEST_WAIT_WITH_FALLBACK_S):
                break
            time.sleep(wait)
        self._limited[endpoint] = "the quota is spent" if wait == math.inf else "the rate limit was reached"
        return None

    def _post(self, endpoint: Endpoint, question: Question) -> tuple[httpx.Response, bytes]:
        headers = {"Authorization": f"Bearer {endpoint.key}"} if endpoint.key else {}
        deadline = time.monotonic() + self._settings.timeout_s  # httpx times each read, not the whole reply
        body = bytearray()
        request = request_body(question, endpoint.model)
        with self._http.stream("POST", endpoint.url, json=request, headers=headers) as response:
            for chunk in response.iter_bytes():
                body += chunk
                if len(body) > _LONGEST_REPLY_BYTES or time.monotonic() > deadline:
                    raise httpx.ReadTimeout("the reply does not end")
        return response, bytes(body)
