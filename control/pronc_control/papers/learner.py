"""PRONC (Algorithm 4): a disturbance-response policy on Nature's y, moved by a bandit optimiser.

Every kind is this learner. A `Tuning` supplies its parts:

    model source -> Nature's y -> frame -> action
                       batches -> search -> decision
"""

import math
from operator import sub

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.learner import Learner, Proposal, Report, Sample
from pronc_control.papers.batches import Step
from pronc_control.papers.loop import InnerLoop
from pronc_control.papers.model import Response, respond_alone, stabilising_gain
from pronc_control.papers.nature import Nature
from pronc_control.papers.search import Round, unit_vector
from pronc_control.papers.tuning import Tuning
from pronc_control.state import State


class PaperLearner(Learner):
    STATE = (
        *("rng", "loop", "source", "nature", "batches", "frame", "search"),
        *("direction", "policies", "steady", "exploring", "age", "held", "complete"),
    )

    def __init__(self, config: Config, tuning: Tuning) -> None:
        self.tuning = tuning
        self.rng = np.random.default_rng(config.seed)
        self.loop = InnerLoop(config)
        self.steady = [0.0] * tuning.inputs
        """What the unperturbed policy adds to the inner loop's action."""
        self.exploring = [0.0] * tuning.inputs
        """What the perturbation, or the probe, adds to that."""
        self.complete = False
        """Whether the last sample had every reading."""
        self._start()
        self._adopt_model()

    def observe(self, sample: Sample) -> None:
        loop, applied = self.loop, sample.applied.tolist()
        added = list(map(sub, applied, loop.action))
        if sample.skipped:
            self.nature.forget()
            added = [0.0] * len(added)
        if sample.skipped or sample.driver != "learner" or not sample.learn:
            self.batches.interrupt()
        elif self.response is not None:
            self._record_cost(sample, applied, added)
        asked = [
            v + sample.learn * probe for v, probe in zip(self.steady, self.exploring, strict=True)
        ]
        errors = loop.step(sample, applied, asked)
        self.complete = errors is not None
        self.nature.see(added, errors)
        if self.response is None:
            self._identify(sample, applied, added, errors)
        self.age += sample.learn and sample.driver != "log"
        if self.age == self.tuning.options.restart_every:
            self._start()
            self._adopt_model()
        self._prepare_action()

    def propose(self, probing: float) -> Proposal:
        parts = zip(self.loop.action, self.steady, self.exploring, strict=True)
        u = self.loop.within_range([base + v + probing * probe for base, v, probe in parts])
        return Proposal(np.array(u))

    def report(self) -> Report:
        if self.response is None:
            return Report("probing", "identifying the plant from random probes", 0.0)
        return Report("learning", "descending on the cost, one mini-batch at a time", 1.0)

    def step_response(self) -> Array | None:
        model = self.source.model()
        if model is None:
            return None
        return respond_alone(model, self.tuning.markov_steps).y.cumsum(axis=0)

    def restore(self, state: State) -> None:
        super().restore(state)
        self._adopt_model()

    def gradient(self, outcome: Round) -> Array:
        """Return the gradient on which the search moves."""
        return self.search.estimate(outcome.value, self.direction)

    def offset(self) -> Array:
        """Return the perturbation of the decision."""
        return self.search.offset(self.direction)

    def _start(self) -> None:
        """Forget the plant and the policy: Section 5.2 does so periodically on nonlinear plants."""
        tuning, lags = self.tuning, self.tuning.options.lags
        self.source = tuning.model_source()
        self.nature = Nature(tuning.inputs, tuning.outputs, tuning.markov_steps, lags)
        self.batches = tuning.batches()
        self.frame = tuning.frame()
        self.search = tuning.search()
        self.age = 0
        self._decide()

    def _adopt_model(self) -> None:
        """Work out what follows from the model and the config, which is therefore not state."""
        model, steps = self.source.model(), self.tuning.markov_steps
        self.response: Response | None = None
        if model is None:
            return
        if self.tuning.STABILISES and not self.loop.baseline.has_feedback:
            gain = stabilising_gain(model, steps)
            self.loop.gain = gain if gain.any() else None
        closed = self.source.CLOSED_LOOP
        self.response = respond_alone(model, steps) if closed else self.loop.respond(model, steps)
        self.nature.adopt(self.response.y)
        self.frame.adopt(self.response.y)
        self.batches.adopt(self.response)

    def _identify(
        self, sample: Sample, applied: list[float], added: list[float], errors: Array | None
    ) -> None:
        action, y = (added, errors) if self.source.CLOSED_LOOP else (applied, sample.y)
        usable = errors is not None and not sample.skipped
        if self.source.record(action, y if usable else None, sample.learn):
            self._adopt_model()
            self.nature.outputs.clear()  # these were worked out with no model

    def _record_cost(self, sample: Sample, applied: list[float], added: list[float]) -> None:
        loop = self.loop
        cost = sample.cost if self.complete and math.isfinite(sample.cost) else math.nan
        signals = [*loop.errors, *map(sub, applied, loop.nominal)]
        curvature = sample.curvature if sample.curvature > 0 else 0.0
        step = Step(cost, curvature, signals, list(map(sub, added, self.steady)))
        self.held += 1
        if outcome := self.batches.record(step, self.rng):
            outcome = outcome._replace(curvature=outcome.curvature * self.frame.excitation)
            self.search.update(self.gradient(outcome), outcome, self.rng)
            self.frame.see(self.nature.outputs, self.held)
            self._decide()

    def _decide(self) -> None:
        """Perturb the search's point, and hold that decision until the mini-batch ends."""
        self.direction = unit_vector(self.rng, self.tuning.dimension)
        policy = self.frame.policy
        self.policies = np.concatenate([policy(self.search.point), policy(self.offset())])
        self.held = 0

    def _prepare_action(self) -> None:
        inputs = self.tuning.inputs
        if self.response is None:
            self.steady, self.exploring = [0.0] * inputs, self.source.probe(self.rng)
        else:
            actions = self.policies.dot(self.nature.recent).tolist()  # Algorithm 4, line 5
            self.steady, self.exploring = actions[:inputs], actions[inputs:]
