"""The sessions that this server holds in memory, and how they get there and leave."""

import asyncio
import time
from collections.abc import Callable, Sequence
from weakref import WeakValueDictionary

from grpc import StatusCode

from pronc_control.config import Config, check_name
from pronc_control.steps import PlainReading
from pronc_server import metrics
from pronc_server.fleet import recovery
from pronc_server.fleet.checkpoints import take_write
from pronc_server.fleet.committer import Committer
from pronc_server.fleet.copies import Copies
from pronc_server.fleet.studies import Studies
from pronc_server.loop import aside
from pronc_server.loop.idle import IdleWork
from pronc_server.refusal import MovedError, RefusedError, no_such_session
from pronc_server.sessions.session import Session
from pronc_server.sessions.status import Status
from pronc_server.store import reads, writes
from pronc_server.store.database import Database
from pronc_server.store.records import Lease, Listing, Write
from pronc_server.store.store import Store

CONCURRENT_RECOVERIES = 4
TAKEOVERS = 8
"""How often a change is tried while a plant on another replica keeps taking its session back."""

Change = Callable[[Session], None]


class Fleet:
    """The store is the truth. A session in memory is a cache of it, valid while its lease lasts."""

    def __init__(self, store: Store, idle_work: IdleWork, max_sessions: int) -> None:
        self.store = store
        self.resident: dict[str, Session] = {}
        self.committer = Committer(store, self.discard)
        self.idle_work = idle_work
        self._max_sessions = max_sessions
        self._locks: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        self._recoveries = asyncio.Semaphore(CONCURRENT_RECOVERIES)
        self._copies = Copies(store)
        self._studies = Studies(store, self.committer.commit)

    async def load(self, name: str) -> Session:
        """Return a session, taking it over from the store unless this server's copy is current."""
        async with self._lock(name):
            session = await self._find(name)
        if session is None:
            raise no_such_session(name)
        return session

    async def view(self, name: str) -> Session:
        """Return a session to read from, without taking it from another replica."""
        listing = await self.listing(name)
        if session := self.current(listing):
            return session
        if self.store.shared:
            return await recovery.follow(self.store, listing)
        return await self.load(name)

    async def glance(self, listing: Listing) -> Session:
        """Return the session itself if it runs here, or else a copy that may be a little behind."""
        return self.current(listing) or await self._copies.get(listing)

    async def open(
        self, name: str, config: Config, attach: Change, log: Sequence[PlainReading]
    ) -> tuple[Session, bool]:
        """Create or resume a session, and attach its writer. Also return whether it is new."""
        async with self._lock(name):
            if await self._find(name) is None and (
                new := await self._create(name, config, attach, log)
            ):
                return new, True
        session = await self.change(name, attach)
        await self._studies.begin(session)  # if the signals have changed
        return session, False

    async def change(self, name: str, change: Change) -> Session:
        """Make a change to a session, and return once it is stored."""
        for _ in range(TAKEOVERS):
            session = await self.load(name)
            await aside.free(session)
            change(session)
            await self.committer.commit([session])
            if not isinstance(session.fault, MovedError):
                break
        if session.fault:
            raise session.fault
        return session

    async def delete(self, name: str) -> None:
        async with self._lock(name):
            listing = await self.listing(name)
            if session := self.resident.get(name):
                self.discard(session, no_such_session(name))
            await self.store.write(writes.delete, listing.lease.key)

    def discard(self, session: Session, why: RefusedError) -> None:
        """Drop a copy from memory. The next request for the session recovers it from the store."""
        session.fault = why
        self.idle_work.drop(session)
        self._studies.drop(session)
        if self.resident.get(session.name) is session:
            del self.resident[session.name]
            metrics.RESIDENT.set(len(self.resident))

    async def listing(self, name: str) -> Listing:
        listing = await self.store.read(reads.listing, check_name(name, "session"))
        if listing is None:
            raise no_such_session(name)
        return listing

    async def stored_config(self, listing: Listing) -> Config:
        return await self.store.read(recovery.stored_config, listing)

    def current(self, listing: Listing) -> Session | None:
        """Return this server's copy of a listed session, unless another replica has it."""
        session = self.resident.get(listing.name)
        return session if session and session.lease == listing.lease else None

    def status(self, listing: Listing) -> Status:
        session = self.current(listing)
        return session.status() if session else stored_status(listing)

    def _lock(self, name: str) -> asyncio.Lock:
        return self._locks.setdefault(check_name(name, "session"), asyncio.Lock())

    async def _find(self, name: str) -> Session | None:
        if (session := self.resident.get(name)) and self.store.shared:
            await self.committer.commit([session])
        if session and session.fault:
            self.discard(session, session.fault)
        if session is None or session.fault:
            async with self._recoveries:
                claim = await self.store.write(writes.claim, name)
                if claim is None:
                    return None
                self._admit(session := await recovery.recover(self.store, name, claim))
            await self._studies.begin(session)
        session.touched = time.monotonic()
        return session

    async def _create(
        self, name: str, config: Config, attach: Change, log: Sequence[PlainReading]
    ) -> Session | None:
        """Return the new session, or None if another replica has just created it."""
        await self.store.write(self._check_room)
        session = await recovery.start(name, config, log)
        attach(session)
        lease = await self.store.write(self._insert, name, take_write(session))
        if lease is None:
            return None
        session.lease = lease
        self._admit(session)
        return session

    def _admit(self, session: Session) -> None:
        self.resident[session.name] = session
        metrics.RESIDENT.set(len(self.resident))

    def _insert(self, database: Database, name: str, write: Write) -> Lease | None:
        self._check_room(database)  # others may have been created during a warm start
        return writes.create(database, name, write)

    def _check_room(self, database: Database) -> None:
        if reads.count(database) >= self._max_sessions:
            raise RefusedError(
                StatusCode.RESOURCE_EXHAUSTED,
                f"the server has its limit of {self._max_sessions} sessions: "
                "delete some, or raise --max-sessions",
            )


def stored_status(listing: Listing) -> Status:
    if not listing.status:
        return Status.damaged(listing.name, "its stored status is damaged until its next step")
    status = Status.loads(listing.status)
    if listing.last_step is None:
        return status
    return status._replace(steps=max(status.steps, listing.last_step + 1))
