"""Once a stop is acknowledged, only the safe action follows, until a later request says otherwise.

A seeded run interleaves steps, requests from all three sources, cut and slow links, pauses, and
restarts of both sides. PRONC_STOP_SEEDS sets how many runs there are of each kind of session.
"""

import os
import random
from collections import Counter
from contextlib import suppress

import pytest

import pronc
from benchmarks.rig import Server, wait_until
from tests.client.plant_program import Program
from tests.client.relay import Relay
from tests.operating import Operator

MOVES = 120
MODES = ["off", "off", "off", "learning", "frozen", "shadow", "manual"]
WEIGHTS = {
    "step": 40,
    "plant_asks": 10,
    "operator_asks": 10,
    "file_asks": 4,
    "restart_plant": 4,
    "cut_link": 4,
    "hold_link": 3,
    "pause_server": 3,
    "kill_server": 0.7,
    "settle": 9,
}


class Run:
    def __init__(self, server, link, operator, rng, *, timed):
        self.server, self.link, self.operator, self.rng = server, link, operator, rng
        self.plant, self.timed = Program(link.address, operator.name), timed
        self.filed = "learning"
        self.paused = self.troubled = False
        self.stop = None
        """Who knows of the stop in force: the "server" alone, or the "plant"."""
        self.requests = [("file", "learning")]
        """Those that were acknowledged since both ends last agreed, and the one in force then."""
        self.checked = Counter()
        self.restart_plant()

    def step(self):
        with suppress(pronc.UnavailableError):
            action = self.plant.step(self.rng.uniform(30, 40))  # so cold that all else heats
            if self.stop == "plant" or (self.stop and action.source != "fallback"):
                assert (action.u, action.mode) == ([0], "off")
                self.checked[action.source] += 1
                self.stop = "plant"
            return action

    def plant_asks(self):
        mode = self.rng.choice(MODES)
        try:
            self.plant.session.set_mode(mode, [90] if mode == "manual" else None)
        except pronc.UnavailableError:
            assert mode != "off"
        else:
            self.acknowledge("plant", mode)

    def operator_asks(self):
        if self.paused:
            return
        if self.stop and self.operator.mode == "off" and self.operator.status.mode_taken:
            self.stop = "plant"
        mode = self.rng.choice(MODES)
        self.operator.set_mode(mode, [70] if mode == "manual" else ())
        self.acknowledge("operator", mode)

    def file_asks(self):
        self.filed = self.rng.choice([mode for mode in MODES if mode != self.filed])
        self.restart_plant()
        self.acknowledge("file", self.filed)

    def acknowledge(self, origin, mode):
        self.requests.append((origin, mode))
        if mode != "off":
            self.stop = None
        elif self.stop != "plant":
            self.stop = "server" if origin == "operator" else "plant"

    def restart_plant(self):
        self.plant.kill()
        if not self.timed:  # it cannot start alone
            self.mend()
        quick = {"deadline": 0.1} if self.timed else {}
        self.plant.start(timed=self.timed, alone=self.troubled, mode=self.filed, **quick)
        writer = self.plant.session._inner._writer
        writer._link.timeout = writer.patience = 0.1

    def cut_link(self):
        self.link.cut()
        self.troubled = True

    def hold_link(self):
        self.link.hold()
        self.troubled = True

    def pause_server(self):
        self.server.pause()
        self.paused = self.troubled = True

    def kill_server(self):
        self.server.kill()
        self.server.start()
        self.paused = False

    def mend(self):
        self.server.resume()
        self.link.mend()
        self.paused = self.troubled = False

    def settle(self):
        """Both ends come to agree: on the last request, or on a stop that its maker missed."""
        self.mend()
        writer = self.plant.session._inner._writer
        writer._link.timeout = writer.patience = 5
        wait_until(lambda: (action := self.step()) and action.source != "fallback")
        writer._link.timeout = writer.patience = 0.1
        mode, (last_origin, last_mode) = self.plant.actions[-1].mode, self.requests[-1]
        missed = any(
            asked == "off" and (origin == "operator") != (last_origin == "operator")
            for origin, asked in self.requests[1:]
        )
        assert mode == self.operator.mode
        assert mode == last_mode or (missed and mode == "off") or self.was_close(mode), (
            self.requests
        )
        self.requests = [(last_origin, mode)]

    def was_close(self, mode):
        """The plant dates its request no later than it can be sure of, so it may lose a tie."""
        *earlier, (last_origin, last_mode) = self.requests
        return (
            last_origin != "operator" and last_mode != "off" and ("operator", mode) in earlier[1:]
        )


@pytest.fixture(scope="module")
def own_server(tmp_path_factory):
    with Server(tmp_path_factory.mktemp("stops")) as server:
        yield server


@pytest.mark.parametrize("seed", range(int(os.environ.get("PRONC_STOP_SEEDS", "1"))))
@pytest.mark.parametrize("timed", [True, False])
def test_only_the_safe_action_follows_a_stop(own_server, name, timed, seed):
    rng = random.Random(2 * seed + timed)
    with Relay(own_server) as link, Operator(own_server, name) as operator:
        run = Run(own_server, link, operator, rng, timed=timed)
        moves = [*rng.choices([*WEIGHTS], [*WEIGHTS.values()], k=MOVES), *WEIGHTS]
        rng.shuffle(moves)
        try:
            for move in [*moves, "settle"]:
                getattr(run, move)()
                print(move, run.requests[-1], run.stop)
        finally:
            run.mend()
            run.plant.kill()
        given = {action.step: (action.u[0], action.mode) for action in run.plant.actions}
        stored = {step: (u, mode) for step, u, _, mode in operator.history()}
        assert len(given) == len(run.plant.actions)
        assert given.items() <= stored.items()
    assert run.checked
