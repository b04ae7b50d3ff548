"""From a config's `[controller]` table to its learner."""

from pronc_control.auto.learner import AutoLearner
from pronc_control.config import Config
from pronc_control.learner import Learner
from pronc_control.papers.build import build_paper_learner


def build_learner(config: Config) -> Learner:
    if config.controller.kind == "auto":
        return AutoLearner(config)
    return build_paper_learner(config)
