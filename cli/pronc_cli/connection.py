"""Gives a command the options that name a server, and one of that server's services."""

import inspect
from collections.abc import Callable
from functools import partial, update_wrapper
from typing import Any, Concatenate, TypeVar

import grpc

from pronc import errors
from pronc.target import Target, advice
from pronc_api.limits import DEFAULT_ADDRESS
from pronc_api.v1.sessions_pb2_grpc import SessionServiceStub
from pronc_cli.options import Ca, Server, Token

Service = SessionServiceStub
Stub = TypeVar("Stub")


def connected(command: Callable[Concatenate[Stub, ...], None]) -> Callable[..., None]:
    """Put `--server`, `--token` and `--ca` in the place of a command's first parameter.

    That parameter is given a stub of the class that it is annotated with.
    """
    first, *own = inspect.signature(command).parameters.values()

    def run(
        *, server: Server = DEFAULT_ADDRESS, token: Token = None, ca: Ca = None, **given: Any
    ) -> None:
        target = Target(server, token, ca)
        try:
            with target.channel() as channel:
                command(_with_token(first.annotation(channel), target), **given)
        except grpc.RpcError as error:
            message = error.details() or error.code().name
            if "failed to connect" in message:
                message = (
                    f"no answer from a pronc server at {server} ({message}). {advice(message)}"
                )
            raise errors.from_code(error.code().value[0], message) from None

    *shared, _ = inspect.signature(run).parameters.values()
    vars(run)["__signature__"] = inspect.Signature([*own, *shared])  # what typer reads
    return update_wrapper(run, command, assigned=("__name__", "__doc__"))


def _with_token(service: Stub, target: Target) -> Stub:
    for name, call in vars(service).items():
        setattr(service, name, partial(call, metadata=target.metadata))
    return service
