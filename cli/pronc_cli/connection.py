"""Gives a command the options that name a server, and that server's session service."""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Concatenate

import grpc

from pronc import errors
from pronc.target import ADVICE, Target
from pronc_api.limits import DEFAULT_ADDRESS
from pronc_api.v1.sessions_pb2_grpc import SessionServiceStub
from pronc_cli.options import Ca, Server, Token

Service = SessionServiceStub


def connected(command: Callable[Concatenate[Service, ...], None]) -> Callable[..., None]:
    """Put `--server`, `--token` and `--ca` in the place of a command's first parameter."""

    def run(
        *, server: Server = DEFAULT_ADDRESS, token: Token = None, ca: Ca = None, **own: Any
    ) -> None:
        target = Target(server, token, ca)
        try:
            with target.channel() as channel:
                command(_service(channel, target), **own)
        except grpc.RpcError as error:
            message = error.details() or error.code().name
            if "failed to connect" in message:
                message = f"no answer from a pronc server at {server} ({message}). {ADVICE}"
            raise errors.from_code(error.code().value[0], message) from None

    _, *own = inspect.signature(command).parameters.values()
    *shared, _ = inspect.signature(run).parameters.values()
    vars(run)["__signature__"] = inspect.Signature([*own, *shared])  # what typer reads
    return update_wrapper(run, command, assigned=("__name__", "__doc__"))


def _service(channel: grpc.Channel, target: Target) -> Service:
    """Return a stub whose every call carries the token."""
    service = Service(channel)
    for name, call in vars(service).items():
        setattr(service, name, partial(call, metadata=target.metadata))
    return service
