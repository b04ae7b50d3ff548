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
from pronc_server.checkpoints import take_write
from pronc_server.session import Session
from pronc_server.store import schema, writes
from pronc_server.store.sqlite import SQLite

STEPS = 1_000_000
ROUNDS = 5
ALL_DRAWN = """() => {
    const plots = [...document.querySelectorAll("#plots .plot")];
    const drawn = (plot) => plot.dataset.absence || plot.querySelector(".scatterlayer .trace");
    return plots.length > 0 && plots.every(drawn) && performance.now();
}"""
ALL_FROM_THE_START = """() => {
    const plots = [...document.querySelectorAll("#plots .js-plotly-plot")];
    return plots.every((plot) => plot.layout.xaxis.range[0] === 0) && performance.now();
}"""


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


def _data_seconds(server: Server) -> float:
    started = time.perf_counter()
    server.get("/api/session?session=long")
    return time.perf_counter() - started


def _page_seconds(server: Server, browser: Browser) -> float:
    """From the start of navigation, with an empty cache, until every plot is drawn."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/?session=long&span=all")
        return page.wait_for_function(ALL_DRAWN).json_value() / 1000


def _switch_seconds(server: Server, browser: Browser) -> float:
    """From a click on "All" in an open view until every plot is drawn again."""
    with browser.new_context() as context:
        page = context.new_page()
        page.goto(f"{server.url}/?session=long")
        page.wait_for_function(ALL_DRAWN)
        clicked = page.get_by_role("button", name="All").evaluate(
            "(button) => (button.click(), performance.now())"
        )
        return (page.wait_for_function(ALL_FROM_THE_START).json_value() - clicked) / 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        server = Server(Path(scratch))
        write_history(server.store, "long", _tank_steps())
        with server, chromium() as browser:
            timings = {
                "data": [_data_seconds(server) for _ in range(ROUNDS)],
                "click on All": [_switch_seconds(server, browser) for _ in range(ROUNDS)],
                "first visit": [_page_seconds(server, browser) for _ in range(ROUNDS)],
            }
    for label, seconds in timings.items():
        print(f"{label:14} median {statistics.median(seconds):.2f} s, worst {max(seconds):.2f} s")


if __name__ == "__main__":
    main()
