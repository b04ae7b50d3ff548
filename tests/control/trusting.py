"""Takes the supervisor away, so that a test shows what the rest of the controller does alone."""

from pronc_control.supervisor import Supervisor


class Trusting(Supervisor):
    trust, objection = 1.0, ""

    def observe(self, sample, side, commanded):
        pass

    def report(self, learner):
        return learner


def trusting(controller):
    controller.supervisor = Trusting(controller.config)
    return controller
