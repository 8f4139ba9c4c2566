import itertools
import subprocess
import sys
from pathlib import Path

import gymnasium as gym
import numpy as np
from gymnasium.spaces import Discrete

import sarsa_gym as sg

ROOT = Path(__file__).parent.parent


CLIFF, TAXI = "CliffWalking-v1", "Taxi-v4"


def model(env_id, **arguments):
    return sg.TabularMDP.from_env(gym.make(env_id, **arguments))


class Script:
    """Replays (observation, reward, terminated, truncated[, mask]). It has only the four names."""

    __slots__ = ("action_space", "first", "observation_space", "played", "steps")

    def __init__(self, steps, first=0, observations=None, actions=None):
        self.observation_space = Discrete(4) if observations is None else observations
        self.action_space = Discrete(1) if actions is None else actions
        self.first, self.steps, self.played = first, itertools.cycle(steps), []

    def reset(self, *, seed=None, options=None):
        return self.first, {}

    def step(self, action):
        self.played.append(action)
        observation, reward, terminated, truncated, *mask = next(self.steps)
        return observation, reward, terminated, truncated, {"action_mask": mask[0]} if mask else {}


def blank(states=4, actions=2):
    return Script([(0, 0, True, False)], observations=Discrete(states), actions=Discrete(actions))


def assert_same_run(one, other):
    assert one.q.tobytes() == other.q.tobytes()
    assert (one.steps, one.episodes) == (other.steps, other.episodes)
    for column in ("returns", "lengths", "truncated"):
        np.testing.assert_array_equal(getattr(one.history, column), getattr(other.history, column))


def assert_share(count, trials, probability):
    """Within four standard errors."""
    error = np.sqrt(probability * (1 - probability) / trials)
    assert abs(count / trials - probability) <= 4 * error


def run_python(code, *arguments, **options):
    done = subprocess.run(
        [sys.executable, "-c", code, *map(str, arguments)],
        capture_output=True,
        text=True,
        **options,
    )
    assert done.returncode == 0, done.stderr
    return done.stdout
