"""The first process of a server with workers: it forks them, and replaces any that dies or hangs.

It starts no thread and never starts gRPC, which is what makes it safe to fork at any time.
"""

import logging
import os
import selectors
import signal
import socket
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn

from pronc_server import metrics
from pronc_server.options import StartupError
from pronc_server.workers.lifeline import BEAT_SECONDS, FAILURE, Lifeline, introduce

log = logging.getLogger(__name__)

STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
MISSED_BEATS = 30
"""Counted in the foreman's own rounds, so that a pause of the whole machine kills no worker."""
LEAST_LIFE = 1.0
"""Seconds between two starts of one worker."""
ROUND_SECONDS = 0.1


@dataclass
class _Worker:
    index: int
    process: int
    line: socket.socket
    serving: bool = False
    missed: int = 0


class Foreman:
    def __init__(
        self, size: int, work: Callable[[Lifeline], None], chore: Callable[[], None]
    ) -> None:
        """Each worker runs `work`. The foreman does `chore` once a beat."""
        self._work = work
        self._chore = chore
        self._workers: dict[int, _Worker] = {}
        self._started = [-LEAST_LIFE] * size
        self._lines = selectors.PollSelector()
        self._serving = self._stopping = False

    def run(self, announce: Callable[[], None]) -> None:
        """Run until SIGTERM or SIGINT, and then until every worker has stopped."""
        for number in STOP_SIGNALS:
            signal.signal(number, self._stop)
        beat = time.monotonic()
        try:
            while not self._stopping:
                self._fill_places()
                for key, _ in self._lines.select(ROUND_SECONDS):
                    self._hear(key.data)
                if not self._serving and all(w.serving for w in self._workers.values()):
                    self._serving = True
                    announce()
                if time.monotonic() > beat + BEAT_SECONDS:
                    beat = time.monotonic()
                    self._kill_the_hung()
                    self._chore()
        finally:
            self._dismiss()

    def _stop(self, *_: object) -> None:
        self._stopping = True

    def _fill_places(self) -> None:
        for index, started in enumerate(self._started):
            if index not in self._workers and time.monotonic() > started + LEAST_LIFE:
                self._started[index] = time.monotonic()
                try:
                    self._start(index)
                except OSError as error:
                    self._fail(index, str(error))

    def _start(self, index: int) -> None:
        line, far_end = socket.socketpair()
        with far_end:
            line.setblocking(False)
            for other in self._workers.values():
                one, two = socket.socketpair()
                introduce(line, other.index, one)
                introduce(other.line, index, two)
            signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            try:
                if not (process := os.fork()):
                    line.close()
                    self._live(Lifeline(index, far_end))
            finally:
                signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
        worker = self._workers[index] = _Worker(index, process, line)
        self._lines.register(line, selectors.EVENT_READ, worker)

    def _live(self, lifeline: Lifeline) -> NoReturn:
        """Be a worker, and leave without running any of the foreman's clean-up."""
        try:
            for other in self._workers.values():
                other.line.close()
            for number in STOP_SIGNALS:
                signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, STOP_SIGNALS)
            metrics.TABLE.take_row(lifeline.worker)
            if self._serving:
                metrics.WORKER_DEATHS.inc()
            self._work(lifeline)
            os._exit(0)
        except StartupError as error:
            lifeline.fail(str(error))
        except BaseException:
            log.exception("worker %d failed", lifeline.worker)
        finally:
            os._exit(1)

    def _hear(self, worker: _Worker) -> None:
        try:
            said = worker.line.recv(4096)
        except ConnectionError:
            said = b""
        if said.startswith(FAILURE):
            self._fail(worker.index, said.removeprefix(FAILURE).decode(errors="replace"))
        elif said:
            worker.serving, worker.missed = True, 0
        else:
            end = self._bury(worker)
            if self._stopping:
                return
            if not self._serving:
                raise StartupError(f"worker {worker.index} ended as it started: {end}")
            log.error("worker %d has ended, and will be replaced: %s", worker.index, end)

    def _fail(self, index: int, cause: str) -> None:
        if not self._serving:
            raise StartupError(cause)
        log.error("worker %d cannot start: %s", index, cause)

    def _bury(self, worker: _Worker) -> str:
        """Wait for a worker to end, and say how it did."""
        code = os.waitstatus_to_exitcode(os.waitpid(worker.process, 0)[1])
        del self._workers[worker.index]
        self._lines.unregister(worker.line)
        worker.line.close()
        return f"signal {-code}" if code < 0 else f"exit code {code}"

    def _kill_the_hung(self) -> None:
        for worker in self._workers.values():
            worker.missed += 1
            if worker.missed == MISSED_BEATS:
                log.error("worker %d has hung, and will be killed", worker.index)
                os.kill(worker.process, signal.SIGKILL)

    def _dismiss(self) -> None:
        self._stopping = True
        for worker in self._workers.values():
            os.kill(worker.process, signal.SIGTERM if worker.serving else signal.SIGKILL)
        while self._workers:
            if not (heard := self._lines.select(BEAT_SECONDS)):
                self._kill_the_hung()
            for key, _ in heard:
                if key.data.serving:
                    self._hear(key.data)
                else:
                    self._bury(key.data)
