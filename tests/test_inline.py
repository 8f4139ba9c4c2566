from dataclasses import dataclass, field

import gymnasium as gym
import pytest
from helpers import TAXI, assert_same_run

import sarsa_gym as sg
from sarsa_gym.agents import driver
from sarsa_gym.inline import inline, source_of


@pytest.mark.parametrize("env_id", [TAXI, "Blackjack-v1"])
@pytest.mark.parametrize(
    ("cls", "settings"),
    [
        (sg.Sarsa, {"n_steps": 3, "epsilon": sg.Linear(1, 0, 50)}),
        (sg.ExpectedSarsa, {"temperature": 0.5}),
        (sg.QLearning, {"alpha": sg.Exponential(1, 0.999, per="step")}),
        (sg.SarsaLambda, {"trace": "true_online"}),
    ],
)
def test_flat_code_learns_what_the_methods_do(env_id, cls, settings, monkeypatch):
    agents = [cls(gym.make(env_id), seed=0, **settings) for _ in range(2)]
    for agent, threshold in zip(agents, (0, float("inf")), strict=True):
        monkeypatch.setattr(driver, "_INLINE_AT", threshold)
        agent.learn(steps=1500)
    assert_same_run(*agents)


@dataclass
class Counter:
    count: int = 0

    def add(self, amount):
        if amount < 0:
            return -1
        self.count += amount
        amount = 0  # Must not reach the caller's variable.
        return self.count

    def add_in_a_comprehension(self, amount):
        return [self.add(amount) for _ in range(1)]


@dataclass
class Kernel:
    kept: Counter = field(default_factory=Counter)
    shared: Counter = field(default_factory=Counter)
    seen: list = field(default_factory=list)

    def advance(self, steps):
        for amount in range(-1, steps):
            total = self.kept.add(amount)
            self.shared.add(amount)
            self.shared.add_in_a_comprehension(amount)
            self.seen.append((amount, total, self.shared.count))
        raise OverflowError


def test_early_returns_calls_that_stay_and_exceptions(monkeypatch):
    monkeypatch.setattr("sarsa_gym.inline.PACKAGE", __name__)
    kernel = Kernel()
    with pytest.raises(OverflowError):
        inline(kernel)(3)
    assert kernel == Kernel(Counter(3), Counter(6), [(-1, -1, 0), (0, 0, 0), (1, 1, 2), (2, 3, 6)])
    assert ".add(" not in source_of(kernel)
    assert ".add_in_a_comprehension(" in source_of(kernel)
