"""The application: the API, its docs and the pages."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI, Security
from fastapi.responses import FileResponse
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles

from hemoscope.web import errors
from hemoscope.web.guard import Guard
from hemoscope.web.routes import (
    accounts,
    agreement,
    alerts,
    bench,
    cases,
    cbc_lists,
    daily_checks,
    laboratory,
    links,
    live,
    pictures,
    review,
    screening,
    site,
)
from hemoscope.web.service import Service
from hemoscope.web.settings import MB

STATIC = Path(__file__).parent / "static"
_PREFIX = "/api/v1"
_ABOUT = "Screening of blood films and blood counts. `hemoscope token NAME` prints a token for the Authorize button."


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_app: FastAPI) -> AsyncIterator[None]:
        service.start()
        yield
        service.stop()

    app = FastAPI(
        title="hemoscope",
        version=version("hemoscope"),
        description=_ABOUT,
        lifespan=lifespan,
        docs_url=None,  # FastAPI's own pages load scripts from other hosts
        redoc_url=None,
        telemetry={"auto_configure": False, "tracing": False, "metrics": False, "logs": False},
        max_body_size=MB,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.service = service
    app.add_middleware(Guard, service=service)
    errors.add_handlers(app)

    token = [Security(HTTPBearer(auto_error=False))]  # for the docs; the guard does the checking
    include = partial(app.include_router, prefix=_PREFIX, dependencies=token, responses=errors.PROBLEMS)
    include(screening.router)
    include(agreement.router)
    include(daily_checks.router, max_body_size=service.settings.max_upload_mb * MB)
    include(cases.upload_router, max_body_size=service.settings.max_upload_mb * MB)
    include(live.router, max_body_size=live.MAX_FRAME_BYTES)
    include(laboratory.upload_router, max_body_size=20 * MB)
    for resource in (laboratory, cases, review, pictures, cbc_lists, bench, links, alerts, site, accounts):
        include(resource.router)
    include(accounts.open_router, dependencies=[])

    @app.get("/healthz", tags=["Health"])
    def check_health() -> dict[str, str]:
        """200 once the models are loaded and while the database answers."""
        with service.store.database.reading() as db:
            db.exec_driver_sql("SELECT 1")
        return {"status": "ok"}

    @app.get("/", include_in_schema=False)
    def workbench() -> FileResponse:
        return FileResponse(STATIC / "index.html")

    @app.get("/docs", include_in_schema=False)
    def api_docs() -> FileResponse:
        return FileResponse(STATIC / "docs.html")

    app.mount("/static", StaticFiles(directory=STATIC))
    return app
