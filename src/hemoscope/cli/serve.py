"""`hemoscope serve`"""

from pathlib import Path
from typing import Annotated

from typer import Option

from hemoscope.cli.cbc import Columns, SexCodes, Units, pairs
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
    mllp_port: Annotated[int | None, Option(min=0, max=65535, metavar="N", help="Take HL7 over MLLP here.")] = None,
    astm_port: Annotated[int | None, Option(min=0, max=65535, metavar="N", help="Take ASTM over TCP here.")] = None,
    watch: Annotated[Path | None, Option(metavar="DIR", help="Take the result files that appear here.")] = None,
    link_host: Annotated[str, Option(metavar="ADDRESS", help="Where those two ports listen.")] = "127.0.0.1",
    allow: Annotated[
        list[str] | None, Option(metavar="ADDRESS", help="An address or a network that may send to them. Repeatable.")
    ] = None,
    max_message_mb: Annotated[int, Option(min=1, max=64, metavar="N", help="The largest message on them.")] = 4,
    idle_seconds: Annotated[int, Option(min=1, max=10**6, metavar="N", help="How long a sender may be silent.")] = 900,
    columns: Columns = None,
    units: Units = None,
    sex_codes: SexCodes = None,
) -> None:
    """Run the review workbench and the REST API."""
    from hemoscope.links.access import Access
    from hemoscope.links.settings import LinkSettings
    from hemoscope.web import server
    from hemoscope.web.settings import Settings

    access = Access(link_host, tuple(allow or ()), max_message_mb, idle_seconds)
    reading = {"columns": pairs("--column", columns), "units": pairs("--unit", units)}
    links = LinkSettings(mllp_port, astm_port, watch, access, reading | {"sex_codes": pairs("--sex-code", sex_codes)})
    server.serve(Settings(host, port, url, cert, key, models, site, limits, max_upload_mb, tls, camera_folder, links))
