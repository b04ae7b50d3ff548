"""Drives a Gymnasium environment with Box spaces. The cost is the reward, negated.

For example:

    import gymnasium
    import pronc.gym

    env = gymnasium.make("Pendulum-v1")
    with pronc.connect() as client:
        session = client.open("pendulum", pronc.gym.config_for(env))
        costs = pronc.gym.drive(env, session, steps=2000)
"""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from pronc.blocking import Session
from pronc.errors import InvalidArgumentError
from pronc.extras import require

if TYPE_CHECKING:
    from gymnasium import Env, Space
    from gymnasium.spaces import Box


def config_for(env: "Env[Any, Any]") -> dict[str, Any]:
    """Return a config to use as is, or to add setpoints, limits and a baseline to.

    The inputs are u1, u2, ... and the outputs y1, y2, ..., both flattened. An input's safe value
    is the one nearest to zero.
    """
    actions = _box(env.action_space, "action")
    observations = _box(env.observation_space, "observation")
    if not actions.is_bounded():
        raise InvalidArgumentError(
            f"action_space: {actions} has no finite limits, which every input needs. "
            "Give it some, for example with gymnasium.wrappers.TransformAction"
        )
    limits = zip(actions.low.ravel().tolist(), actions.high.ravel().tolist(), strict=True)
    return {
        "inputs": [
            {"name": f"u{i}", "low": low, "high": high, "safe": min(max(0.0, low), high)}
            for i, (low, high) in enumerate(limits, 1)
        ],
        "outputs": [{"name": f"y{j + 1}"} for j in range(observations.low.size)],
    }


def drive(
    env: "Env[Any, Any]", session: Session, steps: int, *, seed: int | None = None
) -> NDArray[np.float64]:
    """Take `steps` steps, starting new episodes as needed, and return the cost of each.

    The session takes one more step at the end of each episode, whose action is not used.
    """
    actions = _box(env.action_space, "action")
    costs = np.empty(steps)
    y, _ = env.reset(seed=seed)
    # No action explains the jump to a new episode. A missing readback says just that.
    unexplained = np.full(actions.low.size, np.nan)
    cost, applied = None, unexplained
    for step in range(steps):
        u = session.step(y, cost, applied=applied).u
        applied = (u.round() if actions.dtype.kind in "iu" else u).astype(actions.dtype)
        y, reward, terminated, truncated, _ = env.step(applied.reshape(actions.shape))
        costs[step] = cost = -float(reward)
        if terminated or truncated:
            session.step(y, cost, applied=applied)  # only to report how the episode ended
            y, _ = env.reset()
            cost, applied = None, unexplained
    return costs


def _box(space: "Space[Any]", role: str) -> "Box":
    require("gymnasium", "gymnasium")
    from gymnasium.spaces import Box

    if not isinstance(space, Box):
        raise InvalidArgumentError(f"{role}_space: must be a Box, not {space}")
    return space
