"""The socket between a worker and its foreman. Links to other workers come down it; beats go up."""

import asyncio
import os
import socket
from contextlib import suppress
from typing import NamedTuple

from pronc_server.workers.crew import Crew

BEAT, FAILURE = b".", b"!"
"""The first beat says that the worker serves. A failure to start is followed by its cause."""
BEAT_SECONDS = 1.0
NUMBER_BYTES = 2


def introduce(line: socket.socket, worker: int, link: socket.socket) -> None:
    """Give whoever is on a line a link to another worker. One that has just died needs none."""
    with link, suppress(ConnectionError):
        socket.send_fds(line, [worker.to_bytes(NUMBER_BYTES)], [link.fileno()])


class Lifeline(NamedTuple):
    """A worker's end."""

    worker: int
    line: socket.socket

    def hold(self, crew: Crew) -> None:
        self.line.setblocking(False)
        self._receive(crew)
        asyncio.get_running_loop().add_reader(self.line, self._receive, crew)

    def keep_beating(self) -> None:
        asyncio.get_running_loop().call_later(BEAT_SECONDS, self.keep_beating)
        with suppress(OSError):
            self.line.send(BEAT)

    def fail(self, cause: str) -> None:
        self.line.send(FAILURE + cause.encode())

    def _receive(self, crew: Crew) -> None:
        while True:
            try:
                number, links, *_ = socket.recv_fds(self.line, NUMBER_BYTES, 1)
            except BlockingIOError:
                return
            except ConnectionError:
                number = b""
            if not number:  # the foreman was killed, and the next server may be starting
                os._exit(1)
            crew.meet(int.from_bytes(number), socket.socket(fileno=links[0]))
