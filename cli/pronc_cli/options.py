"""Options that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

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
