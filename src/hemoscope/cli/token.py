"""`hemoscope token`"""

from typing import Annotated

from typer import Argument, Option


def token(
    name: Annotated[str, Argument(metavar="NAME", help="The user, who is created if need be.")],
    revoke: Annotated[bool, Option("--revoke", help="Revoke all of this user's tokens instead.")] = False,
    label: Annotated[str, Option(metavar="TEXT", help="What the token is for, as Settings will list it.")] = "",
) -> None:
    """Print a new API token."""
    from hemoscope.store.store import Store
    from hemoscope.store.trail import COMMAND_LINE

    with Store() as store:
        if revoke:
            print(f"Tokens revoked: {store.accounts.revoke(name, COMMAND_LINE)}")
        else:
            print(store.accounts.new_token(name, COMMAND_LINE, label))
