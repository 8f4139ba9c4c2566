from types import ModuleType

import pytest
from helpers import run_python

from sarsa_gym.core.digests import Digest


@pytest.mark.parametrize(
    "source",
    [
        "def thing(): return {}",
        "X = {}\ndef thing(): return sum(X for _ in 'a')",
        "config.X = {}\ndef thing(): return config.X",
        "thing = (lambda x: lambda: x)({})",
        "class Env:\n @property\n def reward(self): return {}\nthing = Env()",
        "class Env:\n @staticmethod\n def reward(): return {}\nthing = Env()",
        "class Env: pass\nthing = Env(); thing.rewards = [dict(goal={})]",
    ],
)
def test_a_changed_number_changes_the_digest(source):
    def digest(number):
        names = {"__name__": "script", "config": ModuleType("config")}
        exec(source.format(number), names)
        return Digest(names["thing"]).text

    assert digest(1) == digest(1) != digest(2)


def test_neighbouring_numbers_stay_apart():
    assert Digest((1000, 150)).text != Digest((10001, 50)).text


def test_it_is_the_same_in_every_process():
    code = (
        "import gymnasium as gym; from sarsa_gym.core.digests import Digest\n"
        "class Mine(gym.Wrapper): letters = set('abcdef')\n"
        "print(Digest(Mine(gym.make('Blackjack-v1'))).text)"
    )
    assert run_python(code) == run_python(code)
