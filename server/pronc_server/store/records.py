"""What passes between sessions and the store."""

from typing import NamedTuple


class StoreError(Exception):
    """The store could not do what was asked. Its message names the cause."""


class StalledError(StoreError):
    """The database did not answer in time. It may yet have done what was asked."""


class DamageError(StoreError):
    """Something stored fails its checksum, and cannot be made good. The message names it."""


class Lease(NamedTuple):
    """The right to write one session, which lasts until another server claims it."""

    key: int
    epoch: int


class Entry(NamedTuple):
    """One row of a session's journal. Entries are numbered from 0, without gaps."""

    number: int
    step: int
    body: bytes
    """Empty if it is damaged."""


class Span(NamedTuple):
    """Which steps a block has, and between which times on the plant's clock."""

    first_entry: int
    first_step: int
    last_step: int
    earliest: float
    latest: float


class HistoryBlock(NamedTuple):
    """A run of entries, compressed into history."""

    span: Span
    time: float
    summary: bytes
    body: bytes


class Event(NamedTuple):
    step: int
    time: float
    """When it was stored, on the server's clock."""
    kind: str
    """docs/monitoring.md lists them, under Logs."""
    text: str
    plant_time: float
    """When it happened."""
    by: str
    """Who asked for it, if anyone did."""


class RestorePoint(NamedTuple):
    """A learner's state, kept for rollback."""

    step: int
    time: float
    body: bytes


class Checkpoint(NamedTuple):
    """A session's whole state. It replaces the journal, whose entries go into `blocks`."""

    config: str
    facts: bytes
    """The little that a session can be rebuilt from. The snapshot has it too."""
    snapshot: bytes
    blocks: list[HistoryBlock]
    restore_points: list[RestorePoint]


class Write(NamedTuple):
    """Everything that one session has to store."""

    lease: Lease
    entries: list[Entry]
    events: list[Event]
    status: str | None
    checkpoint: Checkpoint | None
    durable: bool
    """Whether it must survive a power cut. A client can resend steps, but not a change of mode."""


class Claim(NamedTuple):
    """A session as it was last stored, and the lease on it. Whatever is damaged is empty."""

    lease: Lease
    config: str
    status: str
    facts: bytes
    snapshot: bytes
    journal: list[Entry]


class Listing(NamedTuple):
    """A session as any replica can see it. `status` may lag by a few seconds."""

    lease: Lease
    name: str
    status: str
    """Empty if it is damaged."""
    last_step: int | None
    """From the journal, so that the count of steps is right even after a crash."""
