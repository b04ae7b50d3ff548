"""The parts of the default controller, and how each follows from the config."""

import numpy as np

from pronc_control.auto.coasting import Coasting
from pronc_control.auto.cost_model import CostModel
from pronc_control.auto.fence import Fence
from pronc_control.auto.filters import filter_bank
from pronc_control.auto.history import History
from pronc_control.auto.leash import Leash
from pronc_control.auto.loop import Loop
from pronc_control.auto.options import AutoOptions
from pronc_control.auto.planner import Planner
from pronc_control.auto.plant_model import PlantModel
from pronc_control.auto.probe import Probe
from pronc_control.auto.quadratic import Quadratic
from pronc_control.auto.regret import Ledger
from pronc_control.auto.supervisor import Supervisor
from pronc_control.auto.twin import Twin
from pronc_control.auto.wear import Wear
from pronc_control.baseline import Baseline
from pronc_control.config import Config
from pronc_control.state import Stateful, stored

LONGEST_HOLD = 16
"""The longest `hold_steps` that plans allow for."""


class Parts(Stateful):
    """No part needs the config's ranges to read its own state, so a changed config keeps it."""

    STATE = stored(
        *("history", "baseline", "plant", "cost", "quadratic", "wear", "planner", "fence"),
        *("coasting", "probe", "loop", "twin", "ledger", "supervisor", "leash"),
    )

    def __init__(self, config: Config, options: AutoOptions) -> None:
        outputs, inputs, context = len(config.outputs), len(config.inputs), len(config.context)
        hold = min(max(1, *(signal.hold_steps for signal in config.inputs)), LONGEST_HOLD)
        rest = np.array([0.0 if s.low < 0 < s.high else s.operating_point for s in config.inputs])
        self.bank = filter_bank(outputs, inputs, context)
        self.span = np.array([signal.span for signal in config.inputs])
        self.history = History(self.bank)
        self.baseline = Baseline(config)
        # The baseline has been running this plant, so its integrals cannot have the wrong sign.
        self.plant = PlantModel(self.bank, np.sign(self.baseline.gain.T * self.baseline.reset_rate))
        self.cost = CostModel(outputs, rest, context)
        self.quadratic = Quadratic(outputs, outputs + inputs + context)
        self.wear = Wear(config.inputs, options.wear, hold, self.baseline.has_feedback)
        self.fence = Fence(config.outputs)
        self.planner = Planner(self.bank, hold, fenced=self.fence.exists)
        self.coasting = Coasting(self.bank, rest)
        self.probe = Probe(config, options.probing, self.bank)
        self.loop = Loop(self.bank, self.baseline)
        self.twin = Twin(config, self.bank)
        self.ledger = Ledger()
        self.supervisor = Supervisor(aided=self.baseline.has_feedback)
        self.leash = Leash(config.inputs, self.baseline)
