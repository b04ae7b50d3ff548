"""`pronc sessions mode`: asks for a mode, and says whether the plant has taken it."""

import time
from contextlib import suppress
from typing import Annotated

import grpc
import typer

from pronc import Error
from pronc_api import convert
from pronc_api.v1 import sessions_pb2 as wire
from pronc_cli.connection import Service, connected
from pronc_cli.options import Name
from pronc_control.config import Mode

VALID_SECONDS = 5.0
"""How long a request other than a stop may be on its way."""
LEAST_WAIT = 5.0
LONGEST_PERIOD = 30.0
"""By default the command does not wait out a longer one."""
POLL_SECONDS = 0.1
KEPT_BY_A_BRIDGE = (convert.MODE_CODES["shadow"], convert.MODE_CODES["off"])

Values = Annotated[
    list[float] | None, typer.Option("--u", help="For manual: one for each input, in order.")
]
Wait = Annotated[
    float | None,
    typer.Option(
        min=0,
        help="Seconds to wait for the plant. Default: 5, plus two periods of up to 30 s.",
    ),
]
NoWait = Annotated[bool, typer.Option("--no-wait", help="Succeed once the mode is stored.")]


@connected
def mode(
    service: Service,
    name: Name,
    mode: Mode,
    *,
    u: Values = None,
    wait: Wait = None,
    no_wait: NoWait = False,
) -> None:
    """Change a session's mode, and fail unless its plant takes it in time."""
    request = wire.SetModeRequest(session=name, mode=convert.MODE_CODES[mode], u=u)
    revision = (service.SetMode(request) if mode == "off" else _start(service, request)).revision
    if no_wait:
        print(f"{name} is in mode {mode}, from its plant's next step on.")
    elif cause := _await_plant(service, request, revision, wait):
        raise Error(f"mode {mode} is stored, but the plant of {name} has not taken it: {cause}")
    else:
        print(f"{name} is in mode {mode}, and its plant has taken it.")


def _start(service: Service, request: wire.SetModeRequest) -> wire.SetModeResponse:
    """Send a request that cannot overtake a later one, nor be taken once this has failed."""
    before = service.GetSession(wire.GetSessionRequest(session=request.session))
    expiry = time.monotonic() + VALID_SECONDS
    request.known, request.expires = before.status.mode_revision, before.clock + VALID_SECONDS
    try:
        return service.SetMode(request, timeout=2 * VALID_SECONDS)
    except grpc.RpcError as error:
        if error.code() not in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            raise
        time.sleep(max(expiry - time.monotonic(), 0))
        raise Error(
            f"the request was not confirmed ({error.details()}). It can no longer be taken; "
            "`pronc sessions show` tells whether it was"
        ) from None


def _await_plant(
    service: Service, request: wire.SetModeRequest, revision: int, wait: float | None
) -> str:
    """Return why the plant has not taken a revision of the mode, or "" once it has."""
    started, patience = time.monotonic(), LEAST_WAIT if wait is None else wait
    question = wire.GetSessionRequest(session=request.session)
    while True:
        cause = "the server no longer answers, so the plant may go on as it was"
        with suppress(grpc.RpcError):
            reply = service.GetSession(question, timeout=LEAST_WAIT)
            status, period = reply.status, reply.config.period
            if status.mode_revision != revision and (status.mode != request.mode or request.u):
                return f"a later request has set the mode to {convert.MODES[status.mode]}"
            if status.mode_taken:
                return ""
            if not status.attached and wait is None:
                unless = "" if request.mode in KEPT_BY_A_BRIDGE else " (a bridge, with --resume)"
                return f"it has left, and will take it when it next opens the session{unless}"
            if wait is None and period <= LONGEST_PERIOD:
                patience = LEAST_WAIT + 2 * period
            cause = f"it will at its next step, and none came in {patience:g} s (see --wait)"
        if time.monotonic() - started >= patience:
            return cause
        time.sleep(POLL_SECONDS)
