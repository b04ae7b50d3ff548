"""PRONC (Algorithm 4): a disturbance-response policy on Nature's y, moved by a bandit optimiser.

Every kind is this learner. A `Tuning` supplies its parts:

    model source -> Nature's y -> frame -> action
                       batches -> search -> decision
"""

import math

import numpy as np

from pronc_control.arrays import Array
from pronc_control.config import Config
from pronc_control.learner import Learner, Proposal, Report, Sample
from pronc_control.papers.batches import Step
from pronc_control.papers.loop import InnerLoop
from pronc_control.papers.model import ImpulseResponse, respond_alone, step_response
from pronc_control.papers.model_source import Evidence
from pronc_control.papers.nature import Nature
from pronc_control.papers.search import Round, unit_vector
from pronc_control.papers.tuning import Tuning
from pronc_control.state import State, stored

LARGEST_COST = 1e60
"""A cost, or a curvature, beyond this counts as missing."""


class PaperLearner(Learner):
    VERSION = 2
    STATE = stored(
        *("rng", "loop", "source", "nature", "batches", "frame", "search", "direction", "policy"),
        *("perturbation", "unperturbed", "perturbed", "age", "held", "complete"),
    )

    def __init__(self, config: Config, tuning: Tuning) -> None:
        self.tuning = tuning
        self.rng = np.random.default_rng(config.seed)
        self.loop = InnerLoop(config)
        self.unperturbed = self.loop.action
        """The inner loop's action plus the policy's."""
        self.perturbed = self.unperturbed
        """That, with the perturbation or the probe."""
        self.complete = False
        """Whether the last sample had every reading."""
        self._start()

    def observe(self, sample: Sample) -> None:
        loop, errors = self.loop, self.loop.errors
        added = sample.applied - loop.action  # v
        if sample.skipped:
            self.nature.forget()
            added.fill(0.0)
        own = sample.learn and sample.driver == "learner" and not sample.skipped
        if sample.skipped and sample.driver != "learner":
            loop.baseline.start_over()
        was_complete = self.complete
        self.complete = loop.step(sample)
        if self.response is None:
            self._identify(sample, added, own)
        else:
            self._learn(sample, errors, own, priced=was_complete and self.complete)
            self.nature.see(added, loop.errors if self.complete else None)
        self.age += sample.learn and sample.driver != "log"
        if self.age == self.tuning.options.restart_every:
            self._start()
        self._prepare_action()

    def propose(self, probing: float) -> Proposal:
        action = self.perturbed
        if probing < 1:
            action = self.unperturbed + probing * (action - self.unperturbed)
        return Proposal(self.loop.within_range(action))

    def report(self) -> Report:
        if self.response is None:
            return Report("probing", "identifying the plant from random probes", 0.0)
        return Report("learning", "descending on the cost, one mini-batch at a time", 1.0)

    def step_response(self) -> Array | None:
        return None if self.response is None else self._step_response.copy()

    def restore(self, state: State) -> None:
        super().restore(state)
        self._adopt_model()

    def end_batch(self, outcome: Round) -> None:
        """Learn from a mini-batch, and choose the decision for the next."""
        self._update(outcome)
        self._decide()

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
        self.search.begin(self.rng)
        self.age = 0
        self._decide()
        self._adopt_model()

    def _adopt_model(self) -> None:
        """Work out what follows from the model and the config, which is therefore not state."""
        model, steps = self.source.model(), self.tuning.markov_steps
        self.response: ImpulseResponse | None = None
        if model is None:
            return
        if self.tuning.STABILISES:
            self.loop.stabilise(model, steps)
        closed = self.source.CLOSED_LOOP
        self.response = respond_alone(model, steps) if closed else self.loop.respond(model, steps)
        self._step_response = step_response(model, steps)
        self.nature.adopt(self.response.y)
        self.frame.adopt(self.response)
        self.batches.adopt(self.response)

    def _identify(self, sample: Sample, added: Array, own: bool) -> None:
        usable = self.complete and not sample.skipped
        y, errors = (sample.y, self.loop.errors) if usable else (None, None)
        if self.source.record(Evidence(sample.applied, added, y, errors, own, sample.learn)):
            self._adopt_model()

    def _learn(self, sample: Sample, errors: Array, own: bool, priced: bool) -> None:
        cost = sample.cost if own and priced and abs(sample.cost) < LARGEST_COST else math.nan
        curvature = sample.curvature if 0 < sample.curvature < LARGEST_COST else 0.0
        applied = self.unperturbed if sample.skipped else sample.applied
        self.held += 1
        step = Step(own, cost, curvature, errors, applied, self.unperturbed)
        if outcome := self.batches.record(step, self.rng):
            self.end_batch(outcome)

    def _update(self, outcome: Round) -> None:
        if outcome.curvature:
            outcome = outcome._replace(curvature=outcome.curvature * self.frame.excitation)
        self.search.update(self.gradient(outcome), outcome, self.rng)
        if burst := outcome.burst:
            # Gradients miss a cost that is rare, or that falls due after the batch has ended.
            blame = self.frame.blame(burst.errors, self.nature.outputs)
            self.search.retreat(burst.severity * blame)
        self.frame.see(self.nature.outputs, self.held)

    def _decide(self) -> None:
        """Perturb the search's point, and hold that decision until the mini-batch ends."""
        self.direction = unit_vector(self.rng, self.tuning.dimension)
        self.policy = self.frame.policy(self.search.point)
        self.perturbation = self.frame.policy(self.offset())
        self.held = 0

    def _prepare_action(self) -> None:
        if self.response is None:
            self.unperturbed = self.loop.action
            self.perturbed = self.unperturbed + self.source.probe(self.rng)
        else:
            recent = self.nature.recent
            self.unperturbed = self.loop.action + self.policy.dot(recent)
            self.perturbed = self.unperturbed + self.perturbation.dot(recent)  # Algorithm 4, line 5
