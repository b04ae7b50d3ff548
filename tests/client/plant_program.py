import pronc
from benchmarks.rig import wait_until
from tests.heater import heater_config

TIMED = {"period": 1000, "deadline": 30}
"""So long that a slow test machine never looks like a gap or an outage."""


class Program:
    """A plant's program, which can be killed and started again."""

    def __init__(self, address, name):
        self._address, self._name, self._client = address, name, None
        self.actions = []

    def start(self, *, timed=True, alone=False, timeout=30, **settings):
        self.kill()
        self._client = pronc.connect(self._address, timeout=timeout, wait=0.1 if alone else 60)
        config = heater_config(**(TIMED if timed else {}) | settings)
        self.session = self._client.open(self._name, config)
        return self.session

    def kill(self):
        if self._client:
            self._client.close(leave=False)
        self._client = None

    def step(self, y=40, **details):
        self.actions.append(self.session.step([y], **details))
        return self.actions[-1]

    def until_answered(self):
        wait_until(lambda: self.step().source != "fallback")
        return self.actions[-1]

    def history(self):
        return [(action.step, action.u[0], action.source, action.mode) for action in self.actions]
