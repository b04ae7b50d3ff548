"""Arguments and options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from pronc_control.config import check_name

Name = Annotated[
    str, typer.Argument(metavar="SESSION", callback=lambda name: check_name(name, "session"))
]
Store = Annotated[
    str,
    typer.Option(
        metavar="PATH_OR_URL", envvar="PRONC_STORE", help="A SQLite file or postgresql:// URL."
    ),
]
Server = Annotated[
    str, typer.Option("--server", metavar="HOST:PORT", envvar="PRONC_SERVER", help="The server.")
]
Token = Annotated[
    str | None,
    typer.Option(
        "--token", envvar="PRONC_TOKEN", help="An access token. The variable keeps it out of `ps`."
    ),
]
Ca = Annotated[
    Path | None, typer.Option("--ca", envvar="PRONC_CA", help="The certificate to trust.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
