"""`hemoscope user`"""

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
        print(f"{url.rstrip('/')}/#/password/{store.accounts.invite(name, COMMAND_LINE, admin=admin)}")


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
    _set_disabled(name, True)


@app.command()
def enable(name: Name) -> None:
    """Let a disabled user in again."""
    _set_disabled(name, False)


def _set_disabled(name: str, disabled: bool) -> None:
    from hemoscope.store.store import Store
    from hemoscope.store.trail import COMMAND_LINE

    with Store() as store:
        store.accounts.set_disabled(name, disabled, COMMAND_LINE)
