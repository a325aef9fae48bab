"""`hemoscope simulate`"""

import itertools
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

from typer import Option

from hemoscope.core.errors import InputError

_USUAL_PORT = 2575


def simulate(
    mllp_port: Annotated[
        int | None, Option(min=1, max=65535, metavar="N", help=f"Send HL7 to this port. Default: {_USUAL_PORT}.")
    ] = None,
    astm_port: Annotated[int | None, Option(min=1, max=65535, metavar="N", help="Send ASTM to this port.")] = None,
    watch: Annotated[Path | None, Option(exists=True, file_okay=False, metavar="DIR", help="Write files here.")] = None,
    count: Annotated[int, Option(min=1, metavar="N", help="How many samples.")] = 20,
    every: Annotated[float, Option(min=0, max=600, metavar="SECONDS", help="The pause between them.")] = 1.5,
) -> None:
    """Play an analyzer: send made-up counts to a `hemoscope serve` on this machine."""
    from hemoscope.links import simulator

    if sum(each is not None for each in (mllp_port, astm_port, watch)) > 1:
        raise InputError("choose one of --mllp-port, --astm-port and --watch")
    link: AbstractContextManager[Callable[[simulator.Tube], bool]]
    if watch:
        link = nullcontext(partial(simulator.write_file, watch))
    else:
        link = simulator.analyzer("astm" if astm_port else "mllp", astm_port or mllp_port or _USUAL_PORT)
    with link as send:
        for number, tube in enumerate(itertools.islice(simulator.tubes(), count)):
            time.sleep(every * bool(number))
            if not send(tube):
                raise InputError(f"{tube.specimen_id}: the server refused it; its Settings page says why")
            print(f"{tube.specimen_id}  {tube.story}", flush=True)
