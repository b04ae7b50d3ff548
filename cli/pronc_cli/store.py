"""`pronc store`: copies of a server's store."""

from pathlib import Path
from typing import Annotated

import typer

from pronc import Error
from pronc_cli.options import Store
from pronc_server.options import ServerOptions

app = typer.Typer(help="Back a store up, or copy it into another.", no_args_is_help=True)


@app.command()
def copy(
    source: Annotated[Path, typer.Argument(help="A SQLite store that no server is using.")],
    target: Annotated[str, typer.Argument(help="A postgresql:// URL, or another file.")],
) -> None:
    """Copy every session, with its history, into another store."""
    from pronc_server.store.copy import copy_store
    from pronc_server.store.records import StoreError

    try:
        count = copy_store(source, target)
    except StoreError as error:
        raise Error(f"cannot copy {source}: {error}") from None
    print(f"Copied {_sessions(count)}.")


@app.command()
def backup(
    file: Annotated[Path, typer.Argument(help="A new SQLite file.")],
    store: Store = ServerOptions.store,
) -> None:
    """Write a consistent copy of a store, even while servers use it."""
    from pronc_server.store.copy import back_up
    from pronc_server.store.records import StoreError

    try:
        count = back_up(store, file)
    except StoreError as error:
        raise Error(f"cannot back up the store: {error}") from None
    print(f"Backed up {_sessions(count)} to {file}.")


def _sessions(count: int) -> str:
    return f"{count} {'session' if count == 1 else 'sessions'}"
