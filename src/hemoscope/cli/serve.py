"""`hemoscope serve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hemoscope.cli.options import LimitsFile, Models, Site


def serve(
    host: Annotated[
        str, Option(metavar="ADDRESS", help="Where to listen; 0.0.0.0 opens it to the network.")
    ] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, metavar="N", help="0 picks a free one.")] = 8000,
    models: Models = None,
    site: Site = None,
    limits: LimitsFile = None,
    url: Annotated[str | None, Option("--url", metavar="URL", help="The address that users type, if another.")] = None,
    cert: Annotated[Path | None, Option(metavar="FILE", help="A TLS certificate, as PEM.")] = None,
    key: Annotated[Path | None, Option(metavar="FILE", help="The certificate's private key.")] = None,
    max_upload_mb: Annotated[int, Option(min=1, metavar="N", help="The largest upload to a case.")] = 4096,
    tls: Annotated[bool, Option("--tls", help="Make a certificate, so that phones can use their cameras.")] = False,
    camera_folder: Annotated[Path | None, Option(metavar="DIR", help="Where a camera's program saves photos.")] = None,
) -> None:
    """Run the review workbench and the REST API."""
    from hemoscope.web import server
    from hemoscope.web.settings import Settings

    server.serve(
        Settings(host, port, url, cert, key, models, site, limits, max_upload_mb, tls=tls, camera_folder=camera_folder)
    )
