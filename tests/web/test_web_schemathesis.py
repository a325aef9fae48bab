"""Generated requests, valid and not, against every operation: no server error, and replies as documented."""

import schemathesis
from hypothesis import HealthCheck, Phase, given, settings
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi import checks
from store.known_cells import BLASTS, IDS, drain, photo

CHECKS = [
    not_a_server_error,
    checks.status_code_conformance,
    checks.content_type_conformance,
    checks.response_schema_conformance,
]


def test_every_operation(service, client, address):
    accounts = service.store.accounts
    accounts.set_access("script", "test", admin=True)
    case_id = client.post("/cases", files={"files": ("a.jpg", photo(2, BLASTS))}, data=IDS).json()["id"]
    drain(service.store)
    operations = [each.ok() for each in schemathesis.openapi.from_url(f"{address}/openapi.json").get_all_operations()]
    assert len(operations) > 35

    def exercise(operation):
        @settings(max_examples=8, phases=[Phase.generate], suppress_health_check=list(HealthCheck))
        @given(operation.as_strategy() | operation.as_strategy(generation_mode=GenerationMode.NEGATIVE))
        def send(request):
            # Random ids would only ever reach "not found".
            if "case_id" in (request.path_parameters or {}) and operation.label != "DELETE /api/v1/cases/{case_id}":
                request.path_parameters["case_id"] = case_id
            if isinstance((request.query or {}).get("revision"), int):
                request.query["revision"] = service.store.case(case_id).record.revision
            request.call_and_validate(headers={"Authorization": client.headers["Authorization"]}, checks=CHECKS)

        send()

    for operation in operations:
        exercise(operation)
