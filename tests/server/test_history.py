"""What a row keeps of a step, and how history is read back."""

import asyncio
import math
from typing import get_args

import numpy as np
import pytest

import pronc
from pronc.values import to_step
from pronc_api.v1.control_pb2 import Step
from pronc_control import conditions
from pronc_control.config import Config
from pronc_control.controller import Controller
from pronc_control.forecast import Forecast
from pronc_control.steps import Decision, PlainReading
from pronc_server.steps import blocks, history
from pronc_server.steps.rows import (
    CONDITION_BITS,
    CONDITIONS,
    COST,
    STEP,
    TIME,
    Head,
    Kind,
    Layout,
    has_condition,
)
from pronc_server.store import snapshot
from pronc_simulators.sites.house import House
from tests.heater import Oven, heater_config
from tests.server.bench import attach, connected, heat, rows, serving, take, taught, told

CONFIG = heater_config("bgd")
AIR = {"name": "air", "unit": "degC"}


@pytest.mark.parametrize("seed", range(20))
def test_the_journal_gives_back_every_field_of_a_reading_exactly(seed):
    chance = np.random.default_rng(seed)
    width = seed % 3
    config = Config.parse(heater_config(context=[{"name": f"c{j}"} for j in range(width)]))

    def values(*shape):
        return np.where(chance.random(shape) < 0.2, math.nan, chance.normal(size=shape))

    def maybe(value, absent):
        return value if chance.random() < 0.6 else absent

    tables = [maybe(values(chance.integers(4), n), None) for n in (width, 1, 1, 1)]
    lists = ("applied", "setpoint", "keep_low", "keep_high", "baseline")
    fields = {name: maybe(values(1).tolist(), []) for name in lists} | {
        "y": values(1).tolist(),
        "context": values(width).tolist(),
        "forecast": Forecast(*tables) if any(t is not None for t in tables) else None,
        **{name: chance.random() for name in ("cost", "curvature", "time")},
        **{name: maybe(True, False) for name in ("overridden", "delegated")},
    }
    assert fields.keys() == set(PlainReading._fields)
    layout, decision = Layout(config), Decision([3.0], "baseline", turn="baseline")
    head, reading = Head(7, Kind.DECIDED, 0, 1, "frozen"), PlainReading(**fields)
    entry = layout.entry(layout.pack(head, reading, decision, Controller(config), [0] * 4), reading)
    row = layout.unpack(layout.row_of(entry))
    again = layout.reading(row, entry)
    np.testing.assert_equal({k: getattr(again, k) for k in fields}, fields)
    assert layout.decision(row) == decision


def test_every_kind_of_condition_has_a_bit():
    assert set(get_args(conditions.Kind)) <= set(CONDITION_BITS)


def test_a_row_has_the_ranges_in_force_the_baselines_action_and_the_conditions(tmp_path):
    async def run():
        async with serving(tmp_path / "sessions.db") as fleet:
            session = await attach(fleet, "oven", heater_config(baseline={"kind": "external"}))
            await take(fleet, session, Step(y=[45], baseline=[31], keep_low=[40]))
            await take(fleet, session, Step(y=[95], baseline=[32]))
            return await rows(fleet, session), session.journal.layout

    table, layout = asyncio.run(run())
    assert table[:, layout.keep_low].tolist() == [[40], [40]]
    assert table[:, layout.keep_high].tolist() == [[math.inf], [math.inf]]
    assert table[:, layout.baseline].tolist() == [[31], [32]]
    assert has_condition(table[:, CONDITIONS], "alarm").tolist() == [False, True]


def test_any_two_dates_give_the_same_rows_as_the_whole_and_open_few_blocks(location, monkeypatch):
    opened, open_body = [], blocks.open_body
    monkeypatch.setattr(blocks, "open_body", lambda *a: opened.append(1) or open_body(*a))
    chance = np.random.default_rng(0)

    async def run():
        async with serving(location) as fleet:
            session = await attach(fleet, "oven", heater_config("bgd", mode="off"))
            for number in range(205):
                session.journal.wants_checkpoint = number % 10 == 9
                when = number - 20 * (number >= 100)  # the plant's clock is set back
                await take(fleet, session, Step(y=[45], cost=number, time=when))
                if number % 20 == 9:  # a late action, which lands in the next block
                    await take(fleet, session, Step(number=number, taken={"u": [7], "source": 5}))
            whole = await rows(fleet, session)
            assert whole[:, STEP].tolist() == [*range(205)]
            assert whole[:-1, COST].tolist() == [*range(1, 205)]
            assert (whole[9::20, session.journal.layout.u] == 7).all()
            for since in [0, 9, 10, 95, 179, 183, 300, *chance.uniform(-9, 190, 15)]:
                until = since + chance.integers(1, 12)
                opened.clear()
                part = await rows(fleet, session, since=since, until=until)
                wanted = (whole[:, TIME] >= since) & (whole[:, TIME] < until)
                np.testing.assert_array_equal(part, whole[wanted])
                assert len(opened) <= 6

    asyncio.run(run())


def test_history_and_learning_outlive_signals_that_come_and_go(location):
    [temperature] = CONFIG["outputs"]

    async def run():
        async with serving(location) as fleet:
            session, oven = await attach(fleet, "oven", heater_config(context=[AIR])), Oven()
            await heat(fleet, session, oven, 400, context=[20])
            await attach(fleet, "oven", heater_config(outputs=[{"name": "wall"}, temperature]))
            session = await taught(fleet, "oven")
            assert "a new learner learned from the history" in await told(fleet, session, "config")
            await take(fleet, session, Step(y=[30, oven.y], cost=oven.cost))
        async with serving(location) as fleet:
            session = await fleet.load("oven")
            table, layout = await rows(fleet, session), session.journal.layout
            assert np.isnan(table[:, layout.y]).sum(axis=0).tolist() == [400, 0]
            _, mean, _ = await fleet.store.read(history.summaries, session.lease.key, layout)
            assert np.isnan(mean[0, layout.y]).tolist() == [True, False]
            for unit, known in (("degF", 0), ("degC", 400)):
                await attach(fleet, "oven", heater_config())
                await attach(fleet, "oven", heater_config(context=[AIR | {"unit": unit}]))
                table = await rows(fleet, session)
                assert np.isfinite(table[:, session.journal.layout.context]).sum() == known
            await attach(fleet, "oven", heater_config())
            session = await taught(fleet, "oven")
            assert session.recovery.learner.step_response()[-1, 0, 0] > 0

    asyncio.run(run())


def test_a_house_with_forecasts_recovers_bit_for_bit_and_stores_little(tmp_path):
    site, path = House(), tmp_path / "sessions.db"
    y = site.reset(0)

    async def run(steps):
        nonlocal y
        async with serving(path) as fleet:
            session = await fleet.load("house") if site.t else await attach(fleet, "house", config)
            before = snapshot.encode(settled(session).state())
            for _ in range(steps):
                step = to_step(pronc.Reading(y, site.bill, **site.details()), session.config)
                y = site.step(np.array((await take(fleet, session, step)).u))
            assert (session.status().failures, session.status().solve_failures) == (0, 0)
            assert not steps or session.plan()
            return before, snapshot.encode(settled(session).state()), len(session.journal.rows)

    def settled(session):
        session.recovery.catch_up()
        return session.controller

    config = site.config()
    _, killed, unsealed = asyncio.run(run(300))
    assert unsealed > 4
    assert asyncio.run(run(0))[0] == killed
    with connected(path) as database:
        sizes = "SELECT sum(length(summary) + length(body)), max(last_step) FROM history"
        [(size, steps)] = database.execute(sizes)
    assert size / steps < 150
