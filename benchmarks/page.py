"""`python -m benchmarks.page`: how long the live page takes to show a million steps."""

import statistics
import tempfile
import time
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

from benchmarks.rig import Server, find_program
from benchmarks.tanks import Tanks, tanks_config
from pronc_api.v1.control_pb2 import Step
from pronc_control.config import Config
from pronc_server.fleet.checkpoints import take_write
from pronc_server.sessions.session import Session
from pronc_server.store import schema, writes
from pronc_server.store.sqlite import SQLite

STEPS = 1_000_000
ROUNDS = 5
PAINTED = """async () => {
    const frame = () => new Promise(requestAnimationFrame);
    while (!document.querySelector("#plots path.line")) {
        const problem = document.querySelector("[data-connection=unavailable] #problem");
        if (problem) throw new Error(problem.textContent);
        await frame();
    }
    await frame();
    await new Promise((resolve) => setTimeout(resolve));
    return performance.now() / 1000;
}"""
"""The plots are all drawn in one task, and are on the screen once the next frame has ended."""


@contextmanager
def chromium() -> Iterator[Browser]:
    with sync_playwright() as playwright:
        program = find_program("chromium")
        yield playwright.chromium.launch(executable_path=program, args=["--disable-gpu"])


def write_history(store: str, name: str, steps: Iterable[Step]) -> None:
    """Store steps of two tanks, through a real session in mode `off` but without a server."""
    session = Session(name, Config.parse(tanks_config(mode="off")))
    with closing(SQLite(Path(store))) as database:
        schema.prepare(database)
        session.attach("writer", session.config)
        session.lease = writes.create(database, name, take_write(session))
        for step in steps:
            session.step(step, time.time())
            if session.journal.checkpoint_due(session.lease.key, timed=False):
                writes.commit(database, [take_write(session)])
        session.journal.wants_status = True
        writes.commit(database, [take_write(session)])


def _tank_steps() -> Iterator[Step]:
    tanks, start = Tanks(0), time.time() - STEPS
    for second in range(STEPS):
        yield Step(y=tanks.y, cost=tanks.cost, time=start + second)
        tanks.apply([50.0, 50.0])


def first_visit_seconds(server: Server, browser: Browser) -> float:
    """With a server that has just started and an empty cache, until every plot is painted."""
    with server, browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/?session=long&span=all", wait_until="commit")
        return float(page.evaluate(PAINTED))


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, chromium() as browser:
        server = Server(Path(scratch))
        write_history(server.store, "long", _tank_steps())
        seconds = [first_visit_seconds(server, browser) for _ in range(ROUNDS)]
    print(f"first visit: median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
