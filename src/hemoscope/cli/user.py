"""`hemoscope user`"""

import sys
from typing import Annotated

from typer import Argument, Option, Typer

app = Typer(help="Manage the workbench's accounts.", rich_markup_mode=None)
Name = Annotated[str, Argument(metavar="NAME")]


@app.command()
def invite(
    name: Name,
    admin: Annotated[bool, Option("--admin", help="Let this user manage others and delete signed cases.")] = False,
    url: Annotated[str, Option("--url", metavar="URL", help="The workbench's address.")] = "http://127.0.0.1:8000",
) -> None:
    """Print a one-time link with which a new user, or one who forgot it, sets a password."""
    from hemoscope.store.store import Store
    from hemoscope.store.trail import COMMAND_LINE

    with Store() as store:
        if store.accounts.exists(name):
            secret = store.accounts.password_link(name, COMMAND_LINE)
            store.accounts.set_access(name, COMMAND_LINE, admin=admin or None)
            print("This user exists: the link resets their password.", file=sys.stderr)
        else:
            secret = store.accounts.add_user(name, COMMAND_LINE, admin=admin)
    print(f"{url.rstrip('/')}/#/password/{secret}")


@app.command("list")
def list_users() -> None:
    """List the accounts."""
    from hemoscope.store.store import Store

    with Store() as store:
        for user in store.accounts.everyone():
            state = "disabled" if user["disabled"] else "active" if user["has_password"] else "no password"
            print(user["name"], "administrator" if user["admin"] else "reviewer", state, sep="\t")


@app.command()
def disable(name: Name) -> None:
    """Shut a user out, and revoke their tokens and sessions."""
    _set_access(name, disabled=True)


@app.command()
def enable(name: Name) -> None:
    """Let a disabled user in again."""
    _set_access(name, disabled=False)


@app.command()
def promote(name: Name) -> None:
    """Make a reviewer an administrator."""
    _set_access(name, admin=True)


@app.command()
def demote(name: Name) -> None:
    """Make an administrator a reviewer."""
    _set_access(name, admin=False)


def _set_access(name: str, **access: bool) -> None:
    from hemoscope.store.store import Store
    from hemoscope.store.trail import COMMAND_LINE

    with Store() as store:
        store.accounts.set_access(name, COMMAND_LINE, **access)
