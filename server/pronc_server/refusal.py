"""Why a request was not carried out."""

import logging

from grpc import StatusCode

from pronc_control.settings import InvalidInputError
from pronc_server.store.records import DamageError, StoreError

log = logging.getLogger(__name__)


class RefusedError(Exception):
    """Its message is for the client: it names the cause, and says what to do."""

    def __init__(self, code: StatusCode, message: str) -> None:
        super().__init__(message)
        self.code = code
        self.message = message

    def __reduce__(self) -> tuple[object, ...]:
        return RefusedError, (self.code, self.message)


class BehindError(RefusedError):
    """The server lacks the steps before the one that was sent."""

    def __init__(self, next_step: int) -> None:
        message = f"number: the next step is {next_step}; report the steps from there on first"
        super().__init__(StatusCode.OUT_OF_RANGE, message)
        self.next_step = next_step


class MovedError(RefusedError):
    """Another replica has taken the session over, so nothing was stored from this one's copy."""

    def __init__(self) -> None:
        message = "another replica took the session over; send the request again"
        super().__init__(StatusCode.UNAVAILABLE, message)


def no_such_session(name: str) -> RefusedError:
    return RefusedError(StatusCode.NOT_FOUND, f"there is no session named {name[:80]!r}")


def as_refusal(error: Exception) -> RefusedError:
    """Classify any failure. The text of an unexpected one goes to the log, not to the client."""
    if isinstance(error, RefusedError):
        return error
    if isinstance(error, InvalidInputError):
        return RefusedError(StatusCode.INVALID_ARGUMENT, str(error))
    if isinstance(error, DamageError):
        return RefusedError(StatusCode.DATA_LOSS, str(error))
    if isinstance(error, StoreError):
        return RefusedError(StatusCode.UNAVAILABLE, f"the server's store failed: {error}")
    log.error("unexpected failure", exc_info=error)
    return RefusedError(StatusCode.INTERNAL, "the server failed unexpectedly; see its log")
