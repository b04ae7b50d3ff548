"""`/metrics`: this server's counts, then the sessions' series."""

import asyncio
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from aiohttp import web
from grpc import StatusCode
from prometheus_client import Metric, generate_latest

from pronc_server import metrics
from pronc_server.loop.slices import gently
from pronc_server.refusal import RefusedError
from pronc_server.sessions.status import Status
from pronc_server.store import reads
from pronc_server.store.records import StoreError
from pronc_server.web.gate import GRANT
from pronc_server.web.series import FAMILIES, Line, fleet_lines, session_lines
from pronc_server.web.survey import survey
from pronc_server.workers import census
from pronc_server.workers.crew import Crew

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
STORE_PATIENCE = 3.0
"""Seconds. A scrape that waited for a hung store would fail just when it is needed."""


class Scrape:
    """Only the first `cap` sessions get series of their own, and trouble comes first."""

    def __init__(self, crew: Crew, cap: int, certificate_expiry: float | None) -> None:
        self._crew = crew
        self._cap = cap
        self._certificate_expiry = certificate_expiry

    async def answer(self, request: web.Request) -> web.Response:
        if request[GRANT].sessions is not None:
            raise RefusedError(
                StatusCode.PERMISSION_DENIED, "metrics need a token for all sessions"
            )
        statuses, store_up = await self._statuses()
        standings = await survey(statuses)
        lines = [*fleet_lines(standings, self._cap), ("pronc_store_up", {}, store_up)]
        if self._certificate_expiry is not None:
            lines.append(
                ("pronc_certificate_expiry_timestamp_seconds", {}, self._certificate_expiry)
            )
        async for standing in gently(standings[: self._cap]):
            lines += session_lines(standing)
        parts = [part async for part in gently(_render(lines))]
        return web.Response(body=b"".join(parts), headers={"Content-Type": CONTENT_TYPE})

    async def _statuses(self) -> tuple[list[Status], bool]:
        """Return the store's sessions, or else those in memory, and whether the store answered."""
        store = self._crew.fleet.store
        try:
            async with asyncio.timeout(STORE_PATIENCE):
                listings = await store.read(reads.listings)
        except (StoreError, TimeoutError):
            return [*(await census.running(self._crew)).values()], False
        return await census.statuses(self._crew, listings), not store.stalled


class _Collected(NamedTuple):
    metric: Metric

    def collect(self) -> Iterable[Metric]:
        return [self.metric]


def _render(lines: list[Line]) -> Iterator[bytes]:
    """Yield the text a family at a time, as all of it at once would hold up the steps."""
    for metric in metrics.collect():
        yield generate_latest(_Collected(metric))
    for name, description in FAMILIES.items():
        kind = "counter" if name.endswith("_total") else "gauge"
        metric = Metric(name.removesuffix("_total"), description, kind)
        for line in lines:
            if line[0] == name:
                metric.add_sample(*line)
        if metric.samples:
            yield generate_latest(_Collected(metric))
