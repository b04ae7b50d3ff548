"""Who may see and who may control which sessions."""

import hashlib
import logging
from pathlib import Path
from typing import Literal

from grpc import StatusCode
from pydantic import TypeAdapter, ValidationError

from pronc_control.config import Name
from pronc_control.settings import Settings
from pronc_server.refusal import RefusedError

log = logging.getLogger(__name__)

UNREADABLE = "the tokens file cannot be read, so the tokens stay as they were: %s"

Role = Literal["read", "control"]
Way = Literal["page", "command", "plant", "file"]


class Grant(Settings):
    """What one token allows."""

    name: Name
    role: Role
    sessions: tuple[Name, ...] | None = None
    """None is every session."""

    def covers(self, session: str) -> bool:
        return self.sessions is None or session in self.sessions

    def by(self, way: Way) -> str:
        """Say who asked, for the audit trail."""
        return f"{self.name} ({way})"

    def require(self, role: Role, session: str) -> None:
        if role == "control" and self.role != "control":
            raise RefusedError(StatusCode.PERMISSION_DENIED, "this token is read-only")
        if not self.covers(session):
            message = f"this token is not for the session {session[:80]!r}"
            raise RefusedError(StatusCode.PERMISSION_DENIED, message)


GRANTS = TypeAdapter(dict[str, Grant])
"""The tokens file: JSON, from each token's digest to its grant."""
EVERYTHING = Grant(name="loopback", role="control")


def digest(secret: str) -> str:
    """Return what is kept in place of a secret. Every tokens file has it hashed twice."""
    return _hash(_hash(secret))


def _hash(secret: str) -> str:
    """Tokens are long and random, so a quick hash is enough."""
    return hashlib.sha256(secret.encode(errors="replace")).hexdigest()


class Access:
    """Checks tokens against a file. With no file, anyone may do anything."""

    def __init__(self, tokens: Path | None) -> None:
        self._path = tokens
        self._text: bytes | None = tokens.read_bytes() if tokens else b"{}"
        """None while the file cannot be read."""
        self._grants = GRANTS.validate_json(self._text)

    @property
    def required(self) -> bool:
        return self._path is not None

    def authenticate(self, token: str) -> Grant:
        if self._path is None:
            return EVERYTHING
        if not token:
            raise RefusedError(StatusCode.UNAUTHENTICATED, "this server needs a token")
        return self.recognise(digest(token))

    def recognise(self, token_digest: str) -> Grant:
        if grant := self._grants.get(token_digest):
            return grant
        raise RefusedError(StatusCode.UNAUTHENTICATED, "the token is wrong or revoked")

    def reload(self) -> None:
        """Take up tokens added or revoked since the last call. A broken file changes nothing."""
        try:
            if self._path and (text := self._path.read_bytes()) != self._text:
                self._text = text
                self._grants = GRANTS.validate_json(text)
        except ValidationError:
            log.error(UNREADABLE, "it is damaged")
        except OSError as error:
            if self._text is not None:
                log.error(UNREADABLE, error.strerror)
            self._text = None


def bearer(authorization: str) -> str:
    """Return the token in an `authorization` header, or "" if it has none."""
    scheme, _, token = authorization.partition(" ")
    return token.strip() if scheme.lower() == "bearer" else ""
