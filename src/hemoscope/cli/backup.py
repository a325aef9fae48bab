"""`hemoscope backup` and `hemoscope restore`"""

from pathlib import Path
from typing import Annotated

from typer import Argument

File = Annotated[Path, Argument(metavar="FILE")]


def backup(file: File) -> None:
    """Save the workbench's cases, photos, users and site profiles in one zip file."""
    from hemoscope.store import backup
    from hemoscope.store.store import Store

    with Store() as store:
        print(f"Cases saved in {file}: {backup.back_up(store, file)}")


def restore(file: File) -> None:
    """Restore a backup into an empty HEMOSCOPE_HOME and database."""
    from hemoscope.store import backup
    from hemoscope.store.store import Store

    with Store() as store:
        print(f"Cases restored into {store.home}: {backup.restore(store, file)}")
