"""From format 1, of release 0.1.0, to format 2.

A snapshot becomes plain facts and its learner's state, from which the session is rebuilt when it
is next needed. Blocks keep their contents, and gain a description of their columns. Whatever is
damaged already gets no checksum, so that it is treated like any later damage.
"""

import json
import math
import struct
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from pronc_server.steps.columns import Column, describe, signature
from pronc_server.store import snapshot
from pronc_server.store.checksums import seal, seal_text
from pronc_server.store.database import Database, Row

Json = dict[str, Any]

_UNREADABLE = (ValueError, LookupError, TypeError, AttributeError, struct.error)
_HEAD = (
    *("step", "time", "kind", "skipped", "digest", "mode", "source", "cost", "curvature"),
    *("overridden", "has_applied"),
)
_MODES = {"learning", "frozen", "shadow", "manual", "off"}
_SESSION_NAMES = {"writer", "next_step", "ledger", "journal"}
_NAN = struct.pack("<d", math.nan)

_CHANGES = (
    # First, as it waits for a running 0.1.0 replica's writes and then makes every later one fail.
    "ALTER TABLE sessions RENAME COLUMN epoch TO lease_epoch",
    "ALTER TABLE events ADD COLUMN plant_time DOUBLE PRECISION NOT NULL DEFAULT 0",
    "ALTER TABLE events ADD COLUMN asked_by TEXT NOT NULL DEFAULT ''",
    "UPDATE events SET plant_time = time",
    "INSERT INTO journal SELECT * FROM inbox",
    "DELETE FROM inbox",
    "CREATE TABLE facts (session BIGINT NOT NULL PRIMARY KEY, body {bytes} NOT NULL)",
    """CREATE TABLE sign_ins (
        digest TEXT NOT NULL PRIMARY KEY, token TEXT NOT NULL,
        expires DOUBLE PRECISION NOT NULL)""",
    "ALTER TABLE history RENAME TO old_history",
    """CREATE TABLE history (
        session BIGINT NOT NULL, first_entry BIGINT NOT NULL, first_step BIGINT NOT NULL,
        last_step BIGINT NOT NULL, time DOUBLE PRECISION NOT NULL,
        earliest DOUBLE PRECISION NOT NULL, latest DOUBLE PRECISION NOT NULL,
        summary {bytes} NOT NULL, body {bytes} NOT NULL, PRIMARY KEY (session, first_entry))""",
)


def migrate(database: Database) -> None:
    for statement in _CHANGES:
        database.execute(statement.format_map(database.DIALECT))
    for key, status, config in database.execute("SELECT id, status, config FROM sessions"):
        try:
            session = _OldSession(database, key, config)
        except _UNREADABLE:
            database.execute(
                "INSERT INTO history SELECT session, first_entry, first_step, last_step, time, "
                "time, time, summary, body FROM old_history WHERE session = ?",
                key,
            )
        else:
            session.migrate(status)
    database.execute("DROP TABLE old_history")


class _OldSession:
    def __init__(self, database: Database, key: int, config: str) -> None:
        self._database, self._key, self._config = database, key, config
        table = json.loads(config)
        self._filed_mode = table["mode"]
        inputs, outputs, context = (table[group] for group in ("inputs", "outputs", "context"))
        signals = {"y": outputs, "setpoint": outputs, "context": context}
        signals |= {"applied": inputs, "u": inputs}
        self._columns = [
            *map(Column, _HEAD),
            *(Column(role, s["name"], s["unit"]) for role in signals for s in signals[role]),
            *(Column("regret", str(slot)) for slot in range(4)),
            *(Column("estimate", part) for part in ("value", "low", "high")),
        ]
        self._signature = signature(self._columns)
        self._new_columns = 2 * len(outputs) + len(inputs)

    def migrate(self, status: str) -> None:
        self._update("sessions", "config", seal_text(self._config), id=self._key)
        modes = _MODES
        with suppress(*_UNREADABLE):
            if (mode := json.loads(status)["mode"]) in _MODES:
                self._update("sessions", "status", seal_text(status), id=self._key)
                modes = {mode}  # it was written with each snapshot
        with suppress(*_UNREADABLE):
            self._convert_snapshot(modes)
        self._convert_journal()
        self._convert_history()
        self._convert_restore_points()

    def _convert_snapshot(self, possible_modes: set[str]) -> None:
        key = self._key
        [(body,)] = self._database.execute("SELECT body FROM snapshots WHERE session = ?", key)
        old = snapshot.decode(body)
        session = old["session"]
        controller = session.pop("controller")
        mode = controller["mode"]
        if mode not in possible_modes or session.keys() != _SESSION_NAMES:
            raise ValueError("the snapshot is damaged")
        journal, last_row = session["journal"], bytes.fromhex(old["last_row"])
        journal["last_row"] = self._widen(last_row).hex() if last_row else ""
        # A rollback keeps the state that it undoes as a restore point, so none is trusted.
        journal["lineage"] = [-1, 0]
        facts = {
            "config": self._config,
            "session": session,
            "last": old["last"],
            "targets": {"setpoint": controller["setpoint"]},
            # Format 1 did not note every change of a file's mode, so none may undo a stop.
            "modes": {
                "mode": mode,
                "manual": controller["manual"],
                "filed": None if mode == "off" else self._filed_mode,
            },
            "trial": {},
        }
        learner = self._learner(old["version"], controller["failsafe"]["learner"])
        new = snapshot.encode({"facts": facts, "learner": learner})
        self._update("snapshots", "body", seal(new, key, "snapshot"), session=key)
        self._database.insert("facts", [(key, seal(snapshot.encode(facts), key, "facts"))])

    def _convert_journal(self) -> None:
        key, query = self._key, "SELECT entry, step, body FROM journal WHERE session = ?"
        for number, step, row in self._database.execute(query, key):
            with suppress(*_UNREADABLE):
                entry = seal(self._signature + self._widen(row), key, "entry", number, step)
                self._update("journal", "body", entry, session=key, entry=number)

    def _convert_history(self) -> None:
        header = describe(self._columns)
        for page in self._take_blocks():
            self._database.insert("history", [self._block(header, *row[1:]) for row in page])

    def _take_blocks(self) -> Iterator[list[Row]]:
        """Remove each page before the next is written, so that the file reuses its space."""
        query = "SELECT * FROM old_history WHERE session = ? AND first_entry > ? "
        after = -1
        while page := self._database.execute(
            query + "ORDER BY first_entry LIMIT 64", self._key, after
        ):
            first, after = page[0][1], page[-1][1]
            self._database.execute(
                "DELETE FROM old_history WHERE session = ? AND first_entry BETWEEN ? AND ?",
                *(self._key, first, after),
            )
            yield page

    def _block(self, header: bytes, *old: Any) -> Row:
        *place, stored_at, summary, body = old
        earliest = latest = stored_at
        with suppress(*_UNREADABLE):
            figures = np.frombuffer(summary, "<f8").reshape(3, len(self._columns))
            if np.isfinite(times := figures[:, _HEAD.index("time")])[[0, 2]].all():
                earliest, _, latest = times.tolist()
                summary = seal(header + summary, self._key, "summary", *place)
        with suppress(*_UNREADABLE):  # its compression has a checksum of its own
            body = seal(header + body, self._key, "block", *place)
        return self._key, *place, stored_at, earliest, latest, summary, body

    def _convert_restore_points(self) -> None:
        key, execute = self._key, self._database.execute
        for (step,) in execute("SELECT step FROM restore_points WHERE session = ?", key):
            query = "SELECT body FROM restore_points WHERE session = ? AND step = ?"
            with suppress(*_UNREADABLE):
                old = snapshot.decode(execute(query, key, step)[0][0])
                new = snapshot.encode(self._learner(old["version"], old["learner"]))
                point = seal(new, key, "restore point", step)
                self._update("restore_points", "body", point, session=key, step=step)

    def _learner(self, version: int, state: Json) -> Json:
        return {"version": version, "signals": self._signature.hex(), "state": state}

    def _widen(self, row: bytes) -> bytes:
        """Add the new columns: three to the head, and the ranges and the baseline at the end."""
        if len(row) != 8 * len(self._columns):
            raise ValueError("the row has the wrong length")
        head = 8 * len(_HEAD)
        return row[:head] + 3 * _NAN + row[head:] + self._new_columns * _NAN

    def _update(self, table: str, column: str, value: object, **where: int) -> None:
        conditions = " AND ".join(f"{name} = ?" for name in where)
        statement = f"UPDATE {table} SET {column} = ? WHERE {conditions}"
        self._database.execute(statement, value, *where.values())
