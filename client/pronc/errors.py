"""Every error that the client raises."""

from collections.abc import Iterator
from contextlib import contextmanager

from grpc import StatusCode

from pronc_control.settings import InvalidInputError


class Error(Exception):
    """The base of all of pronc's errors. The message names the cause."""


class InvalidArgumentError(Error, ValueError):
    """A config, reading or other argument was refused. Nothing has changed."""


class NotFoundError(Error):
    """There is no such session."""


class ConflictError(Error):
    """The request disagrees with what the server has stored."""


class FencedError(Error):
    """Another client has opened the session. Stop driving the plant from this one."""


class AccessError(Error):
    """The token is missing, wrong, or does not allow this."""


class LimitError(Error):
    """A stated limit of size or number is passed."""


class UnavailableError(Error):
    """No answer could be had for now: the server is gone, slow, or cannot store the request."""


_BY_CODE: dict[int, type[Error]] = {
    StatusCode.INVALID_ARGUMENT.value[0]: InvalidArgumentError,
    StatusCode.NOT_FOUND.value[0]: NotFoundError,
    StatusCode.ALREADY_EXISTS.value[0]: ConflictError,
    StatusCode.FAILED_PRECONDITION.value[0]: ConflictError,
    StatusCode.ABORTED.value[0]: FencedError,
    StatusCode.UNAUTHENTICATED.value[0]: AccessError,
    StatusCode.PERMISSION_DENIED.value[0]: AccessError,
    StatusCode.RESOURCE_EXHAUSTED.value[0]: LimitError,
}


def from_code(code: int, message: str) -> Error:
    """Return the error for a gRPC status. Any code with no meaning of its own may pass.

    That includes DATA_LOSS: while its session is damaged, a plant is best off on its fallback.
    """
    return _BY_CODE.get(code, UnavailableError)(message)


@contextmanager
def checking(prefix: str = "") -> Iterator[None]:
    """Raise the control package's refusals as the client's own."""
    try:
        yield
    except InvalidInputError as error:
        raise InvalidArgumentError(f"{prefix}{error}") from None
