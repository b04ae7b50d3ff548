"""`/metrics`: this process's counts, then the sessions' series. docs/monitoring.md lists them."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import NamedTuple

from aiohttp import web
from grpc import StatusCode
from prometheus_client import REGISTRY, Metric, generate_latest

from pronc_server.fleet import Fleet
from pronc_server.refusal import RefusedError
from pronc_server.status import Status
from pronc_server.store import reads
from pronc_server.store.records import StoreError
from pronc_server.trouble import KINDS, Standing
from pronc_server.web.gate import GRANT
from pronc_server.web.survey import gently, survey

CONTENT_TYPE = "text/plain; version=0.0.4; charset=utf-8"
STORE_PATIENCE = 3.0
"""Seconds. A scrape that waited for a hung store would fail just when it is needed."""
LINES_AT_ONCE = 50

FAMILIES = {
    "pronc_store_up": "Whether the store answered this scrape.",
    "pronc_sessions": "Sessions in the store.",
    "pronc_sessions_in_trouble": "Sessions in each kind of trouble, those past the cap included.",
    "pronc_sessions_omitted": "Sessions past the cap, which have no series of their own.",
    "pronc_session_info": "A session's learner, mode, phase and source of its last action.",
    "pronc_session_trouble": "Present while a session is in this kind of trouble.",
    "pronc_session_steps_total": "Steps that a session has taken.",
    "pronc_session_last_seen_timestamp_seconds": "When a session's last step arrived.",
    "pronc_authority_ratio": "The learner's share of the action.",
    "pronc_cost": "Mean cost of a step, over about the last hundred.",
    "pronc_regret": "Cumulative cost minus the comparator's.",
    "pronc_regret_bound": "The ends of an estimated regret's interval.",
}

Line = tuple[str, dict[str, str], float]


class Scrape:
    """Only the first `cap` sessions get series of their own, and trouble comes first."""

    def __init__(self, fleet: Fleet, cap: int) -> None:
        self._fleet = fleet
        self._cap = cap

    async def answer(self, request: web.Request) -> web.Response:
        if request[GRANT].sessions is not None:
            raise RefusedError(
                StatusCode.PERMISSION_DENIED, "metrics need a token for all sessions"
            )
        statuses, store_up = await self._statuses()
        standings = await survey(statuses)
        lines = [*_fleet_lines(standings, self._cap), ("pronc_store_up", {}, store_up)]
        async for standing in gently(standings[: self._cap]):
            lines += session_lines(standing)
        parts = [part async for part in gently(_render(lines))]
        return web.Response(body=b"".join(parts), headers={"Content-Type": CONTENT_TYPE})

    async def _statuses(self) -> tuple[Iterator[Status], bool]:
        """Return the store's sessions, or else those in memory, and whether the store answered."""
        with suppress(StoreError, TimeoutError):
            async with asyncio.timeout(STORE_PATIENCE):
                listings = await self._fleet.store.read(reads.listings)
                return map(self._fleet.status, listings), not self._fleet.store.stalled
        return (session.status() for session in list(self._fleet.resident.values())), False


def _fleet_lines(standings: list[Standing], cap: int) -> Iterator[Line]:
    yield "pronc_sessions", {}, len(standings)
    yield "pronc_sessions_omitted", {}, max(len(standings) - cap, 0)
    counts = Counter(trouble.kind for standing in standings for trouble in standing.troubles)
    for kind in KINDS:
        yield "pronc_sessions_in_trouble", {"kind": kind}, counts[kind]


def session_lines(standing: Standing) -> Iterator[Line]:
    status, session = standing.status, {"session": standing.status.name}
    facts = {"controller": status.controller, "mode": status.mode, "phase": status.phase}
    yield "pronc_session_info", session | facts | {"source": status.source or ""}, 1
    yield "pronc_session_steps_total", session, status.steps
    yield "pronc_authority_ratio", session, status.authority
    for trouble in standing.troubles:
        yield "pronc_session_trouble", session | {"kind": trouble.kind}, 1
    if status.last_seen is not None:
        yield "pronc_session_last_seen_timestamp_seconds", session, status.last_seen
    if status.recent_cost is not None:
        yield "pronc_cost", session, status.recent_cost
    for comparator, value in status.regrets.items():
        yield "pronc_regret", session | {"comparator": comparator, "basis": "measured"}, value
    if estimate := status.estimate:
        estimated = session | {"comparator": "baseline", "basis": "estimated"}
        yield "pronc_regret", estimated, estimate.value
        yield "pronc_regret_bound", estimated | {"end": "low"}, estimate.low
        yield "pronc_regret_bound", estimated | {"end": "high"}, estimate.high


class _Collected(NamedTuple):
    metric: Metric

    def collect(self) -> Iterable[Metric]:
        return [self.metric]


def _render(lines: list[Line]) -> Iterator[bytes]:
    """Yield the text a little at a time, as all of it at once would hold up the steps."""
    for metric in REGISTRY.collect():
        yield generate_latest(_Collected(metric))
    for name, description in FAMILIES.items():
        own = [line for line in lines if line[0] == name]
        kind = "counter" if name.endswith("_total") else "gauge"
        for start in range(0, len(own), LINES_AT_ONCE):
            metric = Metric(name.removesuffix("_total"), description, kind)
            for line in own[start : start + LINES_AT_ONCE]:
                metric.add_sample(*line)
            text = generate_latest(_Collected(metric))
            yield text.split(b"\n", 2)[2] if start else text  # HELP and TYPE stand only once
