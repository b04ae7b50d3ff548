"""`pronc savings`: what a session's trials measured."""

import json
from pathlib import Path
from typing import Annotated

import typer
from google.protobuf.json_format import MessageToDict

from pronc_api.v1 import trials_pb2 as wire
from pronc_api.v1.trials_pb2_grpc import TrialServiceStub
from pronc_cli import dates
from pronc_cli.columns import align
from pronc_cli.connection import connected
from pronc_cli.options import Json, Name
from pronc_server.trials import report, words


@connected
def savings(
    service: TrialServiceStub,
    name: Name,
    since: dates.From = None,
    until: dates.To = None,
    as_json: Json = False,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Also write a report with plots.")
    ] = None,
) -> None:
    """Say how much the learner saved, as measured by `pronc trial`."""
    dates.check_order(since, until)
    reply = service.GetSavings(wire.GetSavingsRequest(session=name, since=since, until=until))
    if out:
        out.write_text(report.render(reply), encoding="utf-8")
    if as_json:
        print(_as_json(reply))
    else:
        print("\n\n".join(filter(None, _paragraphs(reply, out))))


def _as_json(reply: wire.GetSavingsResponse) -> str:
    """Every key is there, with null for what is absent."""
    present = MessageToDict(
        reply, always_print_fields_with_no_presence=True, preserving_proto_field_name=True
    )
    return json.dumps(dict.fromkeys(f.name for f in reply.DESCRIPTOR.fields) | present, indent=2)


def _paragraphs(reply: wire.GetSavingsResponse, out: Path | None) -> list[str]:
    title = reply.session + (f", {words.dates(reply.start, reply.end)}" if reply.turns else "")
    left_out = "".join(f"\n  {line}" for line in words.left_out(reply))
    sides = [("", "learner", "baseline"), *words.comparison(reply)]
    return [
        title,
        "\n".join([f"{words.verdict(reply)}.", *words.findings(reply), *words.cautions(reply)]),
        align(sides, figures=True) if reply.rounds else "",
        left_out and f"Turns left out:{left_out}",
        f"The report is in {out}." if out else "",
    ]
