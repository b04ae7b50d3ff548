"""From a paper's kind and tuning to its learner."""

from pronc_control.config import Config
from pronc_control.papers.learner import PaperLearner
from pronc_control.papers.options import PaperOptions
from pronc_control.papers.practical import PracticalTuning
from pronc_control.papers.theory import TheoryTuning
from pronc_control.papers.tuning import Tuning


def build_tuning(config: Config) -> Tuning:
    options = config.controller
    if not isinstance(options, PaperOptions):
        raise ValueError(f"controller.kind: {options.kind!r} is not from the papers")
    return (TheoryTuning if options.tuning == "theory" else PracticalTuning)(config, options)


def build_paper_learner(config: Config) -> PaperLearner:
    return PaperLearner(config, build_tuning(config))
