import gymnasium
import numpy as np
import pytest
from gymnasium.spaces import Box

import pronc
import pronc.gym


class Tank(gymnasium.Env):
    """A level that should be at 1. Its spaces are not flat, and its episodes start anywhere."""

    action_space = Box(-2, 2, (1, 1), np.float32)
    observation_space = Box(-np.inf, np.inf, (1, 1), np.float64)

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.level = self.np_random.uniform(0, 2, (1, 1))
        return self.level, {}

    def step(self, action):
        assert self.action_space.contains(action)
        self.level = 0.8 * self.level + 0.2 * action + self.np_random.normal(0, 0.01)
        return self.level, -((self.level.item() - 1) ** 2), False, False, {}


def test_an_environment_is_learned_across_its_episodes(client, name):
    env = gymnasium.wrappers.TimeLimit(Tank(), 100)
    costs = pronc.gym.drive(env, client.open(name, pronc.gym.config_for(env)), 1000, seed=0)
    assert costs[-300:].mean() < 0.1  # with no action the level drains, at a cost near 1


def test_a_stock_environment_is_driven_as_it_comes(client, operator, name):
    env = gymnasium.make("Pendulum-v1")
    session = client.open(name, pronc.gym.config_for(env))
    costs = pronc.gym.drive(env, session, 250, seed=0)
    assert session.next_step == 251  # one reports the end of the first episode
    assert [row.cost for row in operator.rows()[:200]] == costs[:200].tolist()


def test_spaces_that_cannot_be_driven_are_refused_with_the_cause():
    with pytest.raises(pronc.InvalidArgumentError, match="action_space: must be a Box"):
        pronc.gym.config_for(gymnasium.make("CartPole-v1"))
    unbounded = Tank()
    unbounded.action_space = Tank.observation_space
    with pytest.raises(pronc.InvalidArgumentError, match="no finite limits"):
        pronc.gym.config_for(unbounded)
