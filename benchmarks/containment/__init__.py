"""How much harm a learner that is wrong on purpose can do under the supervisor."""
