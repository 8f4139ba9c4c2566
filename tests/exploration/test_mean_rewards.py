"""The default table learns from each pair's mean reward."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import blank
from hypothesis import given
from hypothesis import strategies as st

import sarsa_gym as sg
from sarsa_gym.kernels.protocols import Step
from sarsa_gym.runner import compiled_player


def means_of(rewards, ends=None):
    paid = sg.Sarsa(blank()).explorer.paid
    ends = [False] * len(rewards) if ends is None else ends
    return [paid.add(Step(0, 0, r, 1, terminated=e)) for r, e in zip(rewards, ends, strict=True)]


@given(st.lists(st.tuples(st.floats(-1e6, 1e6), st.booleans()), min_size=1, max_size=40))
def test_steps_that_terminate_have_a_mean_of_their_own(steps):
    alike = [reward for reward, ended in steps if ended == steps[-1][1]]
    assert means_of(*zip(*steps, strict=True))[-1] == pytest.approx(np.mean(alike), abs=1e-6)


@pytest.mark.parametrize("chance", [0.5, 0.2, 0.01, 0.0002])
def test_chance_alone_forgets_nothing(chance):
    rewards = (np.random.default_rng(0).random(20_000) < chance) * 1.0
    assert means_of(rewards.tolist())[-1] == pytest.approx(rewards.mean())


@pytest.mark.parametrize("noise", [0, 1])
def test_a_lasting_change_is_followed(noise):
    rewards = np.repeat([3.0, 0.0], [5000, 500]) + np.random.default_rng(0).normal(0, noise, 5500)
    assert means_of(rewards.tolist())[-1] == pytest.approx(0, abs=4 * noise / 400**0.5)


def test_history_keeps_the_true_rewards():
    env = sg.model_env(lambda s, a: [(0.5, 0, 4, True), (0.5, 0, 0, True)], start=0, actions=[0])
    agent = sg.Sarsa(env, seed=0)
    assert set(agent.learn(episodes=50).returns) == {0, 4}


class Room(gym.Env):
    """Turn, go forward, or do nothing in four ways. The far corner pays less as time passes."""

    observation_space, action_space = gym.spaces.Discrete(36), gym.spaces.Discrete(7)

    def reset(self, *, seed=None, options=None):
        self.x = self.y = self.heading = self.steps = 0
        return 0, {}

    def step(self, action):
        self.steps += 1
        self.heading = (self.heading + (action == 1) - (action == 0)) % 4
        if action == 2:
            self.x = min(max(self.x + (1, 0, -1, 0)[self.heading], 0), 2)
            self.y = min(max(self.y + (0, 1, 0, -1)[self.heading], 0), 2)
        state, arrived = 12 * self.x + 4 * self.y + self.heading, self.x == self.y == 2
        return state, arrived * (1 - 0.009 * self.steps), arrived, self.steps == 100, {}


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(20, 26))
def test_a_reward_that_shrinks_with_a_hidden_clock_leaves_no_loop(seed):
    agent = sg.Sarsa(Room(), seed=seed)
    with compiled_player.forced(True):
        agent.learn(steps=30_000)
    assert sg.evaluate(agent, Room(), episodes=1).lengths[0] <= 7  # The shortest way takes 5.
