"""A session's small file on the plant's computer: a head, and a tail that changes at each step.

The file is a row of records, each with its length and checksum. A new head replaces the whole file
at once. The tail is written in place, so a crash can cost the tail but never the head. The first
record names the client that holds the file.
"""

import hashlib
import logging
import os
import socket
import struct
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from platformdirs import user_state_path

from pronc_api.limits import is_loopback

log = logging.getLogger(__name__)

FRAME = struct.Struct("<II")


def folder_for(address: str) -> Path:
    """Return where this user's clients keep the files of one server's sessions."""
    root = Path(os.environ.get("PRONC_STATE_DIR") or user_state_path("pronc")).absolute()
    # Computers that share a home folder each mean another server by a loopback address.
    computer = socket.gethostname() if is_loopback(address.rpartition(":")[0]) else ""
    return root / _file_name(f"{computer} {address.lower()}")


def holds_sessions(folder: Path) -> bool:
    try:
        return any(not path.suffix for path in folder.iterdir())
    except OSError:
        return False


class StateFile:
    """No failure to write stops a plant: it is logged once, and the file is given up."""

    def __init__(self, folder: Path, session: str) -> None:
        self._session = session
        self.path = folder / _file_name(session)
        self._stop = self.path.with_suffix(".stop")
        """Exists while a stop is undelivered. It has no contents, so no damage can lose that."""
        self._holder = _pack([os.urandom(16)])
        self._predecessor = b""
        """The holder of the file that this client read, until it has written its own."""
        self._head = self._end = 0
        self._failed = False

    @property
    def stopped(self) -> bool:
        return _exists(self._stop)

    @property
    def exists(self) -> bool:
        return _exists(self.path)

    @property
    def taken_over(self) -> bool:
        """Whether another client has opened the session since this one did."""
        try:
            with self.path.open("rb") as file:
                holder = file.read(len(self._holder))
        except OSError:
            return False
        return holder not in (self._holder, self._predecessor) and any(_unpack(holder))

    def read(self) -> list[bytes]:
        """Return the records, as far as they are whole."""
        try:
            data = self.path.read_bytes()
        except OSError:
            return []
        self._predecessor = data[: len(self._holder)]
        return list(_unpack(data))[1:]

    def replace(self, head: list[bytes], tail: list[bytes], *, stopped: bool, sync: bool) -> None:
        with self._writing():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            if stopped:
                self._stop.touch()
            start = self._holder + _pack(head)
            descriptor, draft = tempfile.mkstemp(dir=self.path.parent, suffix=".draft")
            try:
                with os.fdopen(descriptor, "wb") as file:
                    end = file.write(start + _pack(tail))
                    file.flush()
                    if sync:
                        os.fsync(descriptor)
                Path(draft).replace(self.path)
            finally:
                Path(draft).unlink(missing_ok=True)
            self._head, self._end, self._predecessor = len(start), end, b""
            if not stopped:
                self._stop.unlink(missing_ok=True)
            if sync and os.name == "posix":  # the new name must survive a power cut too
                folder = os.open(self.path.parent, os.O_RDONLY)
                os.fsync(folder)
                os.close(folder)

    def write_tail(self, records: list[bytes], *, append: bool) -> bool:
        """Replace the tail, or add to it. Return False if the file needs a head of ours first."""
        try:
            with self.path.open("r+b", buffering=0) as file:
                if file.read(len(self._holder)) != self._holder:
                    return False
                data = _pack(records)
                end = file.seek(self._end if append else self._head) + len(data)
                if file.write(data) < len(data):
                    return False
                if end < self._end:
                    file.truncate()
        except OSError:
            return False
        self._end = end
        return True

    def remove(self) -> None:
        for path in (self.path, self._stop):
            with suppress(OSError):
                path.unlink()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            with suppress(OSError):
                self.path.unlink()  # or the next start would believe an old mode
            if not self._failed:
                log.warning(
                    "session %r cannot keep its state in %s (%s), so a restart while the server "
                    "is away will lose it. PRONC_STATE_DIR names another folder",
                    *(self._session, self.path.parent, error.strerror),
                )
            self._failed = True


def _exists(path: Path) -> bool:
    try:
        return path.is_file()
    except OSError:  # as in a folder that may not be read
        return False


def _file_name(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def _pack(records: Iterable[bytes]) -> bytes:
    return b"".join([FRAME.pack(len(r), zlib.crc32(r, len(r) + 1)) + r for r in records])


def _unpack(data: bytes) -> Iterator[bytes]:
    start = 0
    while start + FRAME.size <= len(data):
        length, checksum = FRAME.unpack_from(data, start)
        start += FRAME.size + length
        record = data[start - length : start]
        if zlib.crc32(record, length + 1) != checksum:  # so seeded, a run of zeros is no record
            return
        yield record
