"""`pronc credentials`: the certificate and the tokens of a server."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from pronc_cli.columns import align
from pronc_cli.options import Json

app = typer.Typer(help="Make the TLS certificate and tokens for a server.", no_args_is_help=True)

Folder = Annotated[Path, typer.Argument(metavar="FOLDER", help="The credentials' folder.")]
TokenName = Annotated[str, typer.Argument(metavar="NAME", help="Whose token it is.")]

SAFARI_DAYS = 823
"""Apple's systems accept 825 days, which include the day by which it is backdated."""

CREATED = """\
Made {folder}, with a certificate for {hosts}.
It expires on {expires}: give the server and its clients a new one before then.
These tokens are shown only now:

  control  {tokens[control]}
  read     {tokens[read]}

Serve:    pronc serve --credentials {folder} --listen 0.0.0.0:50051 --http 0.0.0.0:9464
Connect:  give each client a copy of {certificate} as `ca`, and a token"""


@app.command()
def create(
    folder: Folder,
    host: Annotated[
        list[str] | None,
        typer.Option(help="A name or address by which clients reach the server. Repeatable."),
    ] = None,
    days: Annotated[
        int,
        typer.Option(
            min=1,
            max=36_500,
            help="How long the certificate lasts. Safari refuses more than the default.",
        ),
    ] = SAFARI_DAYS,
    as_json: Json = False,
) -> None:
    """Make a certificate, its key, a control token and a read-only token."""
    from pronc_server.access import credentials

    hosts, certificate = credentials.certified_hosts(host or []), folder / credentials.CERTIFICATE
    tokens = credentials.create(folder, hosts, days)
    if as_json:
        print(json.dumps({"ca": str(certificate), "hosts": hosts, "tokens": tokens}))
    else:
        expires = datetime.fromtimestamp(credentials.expiry(folder), UTC).date()
        facts = {"hosts": ", ".join(hosts), "certificate": certificate, "expires": expires}
        print(CREATED.format(folder=folder, tokens=tokens, **facts))


@app.command()
def add_token(
    folder: Folder,
    name: TokenName,
    role: Annotated[
        Literal["read", "control"], typer.Option(help="A control token can move actuators.")
    ] = "read",
    session: Annotated[
        list[str] | None, typer.Option(help="Only for this session. Repeatable. Default: all.")
    ] = None,
) -> None:
    """Print a new token. A running server accepts it within a second."""
    from pronc_server.access import credentials
    from pronc_server.access.grants import Grant

    grant = Grant.parse({"name": name, "role": role, "sessions": session or None})
    print(credentials.add_token(folder, grant))


@app.command("list")
def list_tokens(folder: Folder) -> None:
    """List the tokens' names and what each allows."""
    from pronc_server.access import credentials

    rows = []
    for grant in credentials.read_grants(folder).values():
        scope = "every session" if grant.sessions is None else ", ".join(map(repr, grant.sessions))
        rows.append((grant.name, grant.role, scope))
    if rows:
        print(align(rows))


@app.command()
def revoke(folder: Folder, name: TokenName) -> None:
    """Revoke a token. A running server refuses it within a second, on open streams too."""
    from pronc_server.access import credentials

    credentials.revoke(folder, name)
    print(f"Revoked {name}.")
