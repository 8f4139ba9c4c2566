"""Runs whose saved agents are in data/format-N. Each folder was written by its own release.

python tests/released.py FOLDER
"""

import sys
from dataclasses import dataclass
from pathlib import Path

import gymnasium as gym
import numpy as np

import sarsa_gym as sg


@dataclass
class CountingRule(sg.Rule):
    updates: int = 0

    def update(self, step):
        self.updates += 1
        self.nudge(step.state, step.action, step.reward + 1 / self.updates)


class Counting(sg.Agent, algorithm="released_counting"):
    rule_type = CountingRule


def on_demand():
    space = gym.spaces.Tuple([gym.spaces.Discrete(10**6), gym.spaces.MultiBinary(1)])
    return gym.wrappers.TransformObservation(
        gym.make("SarsaChain-v0"), lambda state: (state, np.ones(1, np.int8)), space
    )


def chain():
    return gym.make("SarsaChain-v0")


def windy():
    return gym.make("SarsaWindy-v0", stochastic_wind=True, max_episode_steps=25)


BY_VISIT = sg.Inverse(0.3, 250, 0.5, per="visit")
RUNS = {
    "sarsa": (sg.Sarsa, windy, {"epsilon": BY_VISIT, "alpha": sg.Inverse(per="reversal")}),
    "n-step": (sg.Sarsa, windy, {"epsilon": 0.2, "n_steps": 4, "alpha": 0.3, "initial_q": 1}),
    "expected": (sg.ExpectedSarsa, windy, {"temperature": BY_VISIT, "n_steps": 3}),
    "q-learning": (sg.QLearning, chain, {"epsilon": 0.5, "initial_q": np.eye(5, 3)}),
    "traces": (sg.SarsaLambda, windy, {"epsilon": 0.1, "trace": "true_online"}),
    "on-demand": (sg.SarsaLambda, on_demand, {"epsilon": sg.Linear(1, 0, 900, per="step")}),
    "own-rule": (Counting, chain, {"epsilon": 0.3, "alpha": sg.Inverse(per="visit")}),
}


def begin(name):
    """Learn, and stop inside an episode of an own loop."""
    cls, make, settings = RUNS[name]
    agent = cls(make(), seed=7, **settings)
    agent.learn(steps=300)
    agent.predict(agent.observations[0], deterministic=False)
    agent.update(agent.observations[0], 0, 0.5, agent.observations[1], False, next_action=0)
    return agent


def carry_on(agent):
    agent.update(agent.observations[1], 0, 2.0, agent.observations[2], True)
    agent.learn(steps=300)
    draws = [agent.predict(agent.observations[0], deterministic=False)[0] for _ in range(20)]
    return {"q": agent.q, "returns": agent.history.returns, "draws": draws}


if __name__ == "__main__":
    later = {}
    for name in RUNS:
        agent = begin(name)
        agent.save(Path(sys.argv[1], f"{name}.npz"))
        later |= {f"{name} {key}": value for key, value in carry_on(agent).items()}
    np.savez_compressed(Path(sys.argv[1], "later.npz"), **later)
