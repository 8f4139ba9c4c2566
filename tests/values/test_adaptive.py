"""The default for large tasks: its choice, features, update, returns and search."""

import re

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces
from helpers import ROOT, Script
from hypothesis import given
from hypothesis import strategies as st

import sarsa_gym as sg
from sarsa_gym.kernels.protocols import Step
from sarsa_gym.runner import compiled_player
from sarsa_gym.spaces.descriptions import describe
from sarsa_gym.spaces.hashing import ABSENT, HashIndex
from sarsa_gym.spaces.vectors import Vectors
from sarsa_gym.util import extras
from sarsa_gym.values.features.adaptive import SURVEY
from sarsa_gym.values.returns import LambdaReturns

PAIR = spaces.Box(-1e6, 1e6, (2,), np.float64)
CODE = np.random.default_rng(0).integers(4, size=21)
FEW = sg.AdaptiveTiles(4)


def blank(space, actions=4, cls=sg.Sarsa, **settings):
    return cls(observation_space=space, action_space=spaces.Discrete(actions), seed=0, **settings)


class Walk(gym.Env):
    """The actions move one of two numbers. `pay` gives the reward, and whether it is the end."""

    observation_space, action_space = PAIR, spaces.Discrete(4)

    def __init__(self, begin, pay):
        self.begin, self.pay = begin, pay

    def reset(self, *, seed=None, options=None):
        super().reset(seed=seed)
        self.at = np.array(self.begin(self.np_random), float)
        return self.at.copy(), {}

    def step(self, action):
        reward, ended = self.pay(self.at, action)
        return self.at.copy(), reward, ended, False, {}


def lock(at, action):
    """Only one action of four leads on, in no pattern, and only the twentieth in a row pays."""
    right = action == CODE[int(at[0])]
    at[0] = at[0] + 1 if right else 0
    return float(at[0] == 20), bool(at[0] == 20)


def quadrants(scale=1.0, shift=0.0):
    def pay(at, action):
        return scale * (action == 2 * (at[0] > 700) + (at[1] > 0)) + shift, True

    return Walk(lambda rng: rng.uniform([600, -1e-3], [800, 1e-3]), pay)


@pytest.mark.parametrize(
    ("space", "settings", "kind"),
    [
        (gym.make("Blackjack-v1").observation_space, {}, None),
        (spaces.Discrete(100_000), {}, None),
        (spaces.Dict(s=spaces.Discrete(9_999), action_mask=spaces.MultiBinary(4)), {}, None),
        (spaces.Text(9), {}, None),
        (spaces.MultiBinary(11), {}, None),
        (spaces.MultiBinary(12), {}, sg.AdaptiveTiles),
        (spaces.Tuple([spaces.Discrete(50)] * 2), {}, sg.AdaptiveTiles),
        (spaces.Box(0, 3, (2,)), {}, sg.AdaptiveTiles),
        (spaces.MultiBinary(12), {"epsilon": 0.1}, None),
        (spaces.MultiBinary(12), {"temperature": 1}, None),
        (spaces.MultiBinary(12), {"planning_steps": 1}, None),
        (spaces.MultiBinary(9_999), {"features": "table"}, str),
        (PAIR, {"epsilon": 0.1}, sg.Tiles),
    ],
)
def test_the_choice(space, settings, kind):
    agent = blank(space, **settings)
    assert type(agent.settings.features) is (kind or type(None))
    assert agent.has_table == (kind in (None, str))
    assert ("adaptive tilings" in repr(agent)) == (kind is sg.AdaptiveTiles)


def test_the_limits_on_size():
    with pytest.raises(ValueError, match="5,001 numbers, and the limit is 5,000"):
        blank(spaces.MultiBinary(5_001))
    arrays = blank(spaces.MultiBinary((50, 100)), 20).runner.registry.dump()[1]
    assert sum(array.nbytes for array in arrays.values()) < 150e6


@pytest.mark.parametrize(
    ("shape", "grid"),
    [
        ((8,), None),
        ((8, 1), None),
        ((6, 7), (0, 6, 7, 1, 1, 42)),
        ((6, 7, 2), (0, 6, 7, 2, 2, 1)),
        ((2, 6, 7), (0, 6, 7, 2, 1, 42)),
        ((4, 4, 16), (0, 4, 4, 16, 16, 1)),
        ((16, 4, 4), (0, 4, 4, 16, 1, 16)),
    ],
)
def test_a_boards_rows_columns_and_channels(shape, grid):
    assert Vectors(describe(spaces.MultiBinary(shape), "Observation")).grid == grid


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False).filter(bool), max_size=40))
def test_an_index_keeps_its_first_keys_apart(keys):
    index, distinct = HashIndex(keys=np.zeros(31).data), list(dict.fromkeys(keys))
    slots = [index.find(key, True) for key in distinct]
    assert len(set(slots[:16]) - {ABSENT}) == len(slots[:16])
    assert set(slots[16:]) <= {ABSENT}
    assert [index.find(key, False) for key in distinct] == slots


@pytest.mark.parametrize(("features", "steps"), [(None, SURVEY), (sg.Tiles(2), 999)])
def test_one_early_reward_is_not_taken_to_repeat(features, steps):
    rows = [([n / 7, 0], 100 * (n == 0), False, False) for n in range(50)]
    agent = sg.Sarsa(Script(rows, [0, 0], PAIR), features=features)
    agent.learn(steps=steps - 6)
    assert agent.q_values([0, 0]) == pytest.approx(100 / 50 / (1 - 0.99), rel=0.01)


def test_a_number_that_varies_late_still_gets_tilings():
    rows = [([n % 7, n // (SURVEY + 20)], 0, False, False) for n in range(SURVEY + 200)]
    agent = sg.Sarsa(Script(rows, [0, 0], PAIR), features=sg.AdaptiveTiles(0))
    agent.learn(steps=SURVEY + 10)
    assert " 4 adaptive" in repr(agent)
    agent.learn(steps=180)
    assert " 8 adaptive" in repr(agent)


def test_a_lambda_return_by_hand():
    """Each state has a weight of its own, which moves halfway to its target."""

    def learned(intended):
        agent = blank(PAIR, 2, features=lambda x: np.eye(3)[int(x[0])], alpha=0.5, initial_q=0)
        values, states = agent.values, [agent.encoder.state([n, 0], None) for n in range(3)]
        credit = LambdaReturns(values, q=values.q, gamma=0.5, most=9, lam=0.25, on_policy=True)
        agent.runner.registry.hold("returns", credit)
        credit.assign(Step(states[0], 0, 1.0, states[1], intended), 1.0)
        assert not agent.weights.any()
        credit.assign(Step(states[1], 1, 8.0, states[2], terminated=True), 8.0)
        return agent.weights[:2].tolist()

    assert learned(1) == [[(1 + 0.5 * (4 + 0.25 * (8 - 4))) / 2, 0], [0, 4]]
    assert learned(0) == [[(1 + 0.5 * 4) / 2, 0], [0, 4]]  # The action played was not A'.


def test_a_wrong_state_value_favours_no_action():
    agent = blank(PAIR, 6)
    values, chances = agent.values, np.array([0.5, 0.2, 0.1, 0.1, 0.1, 0])
    state, directions = agent.encoder.state([0, 0], None), []
    state["chances"] = chances
    for action in range(6):
        assert values.aim(state, action) == pytest.approx(1 - chances[action])
        directions.append(np.array(values.direction))
    np.testing.assert_allclose(directions, np.eye(6) - chances, atol=1e-15)
    np.testing.assert_allclose(chances @ directions, 0, atol=1e-15)


@pytest.mark.parametrize(
    "space",
    [
        spaces.MultiDiscrete([60, 60]),
        spaces.Box(0, 10**9, (2,), np.int64),
        spaces.Tuple([spaces.Discrete(60), spaces.Box(-np.inf, np.inf, ())]),
    ],
)
def test_the_same_numbers_learn_the_same_in_any_space(space):
    seen = np.random.default_rng(0).integers(60, size=(40, 2)).tolist()
    rows = [(x, x[0] - x[1], False, False) for x in seen]
    agents = [sg.Sarsa(Script(rows, seen[0], s), features=FEW, seed=0) for s in (space, PAIR)]
    for agent in agents:
        agent.learn(steps=SURVEY + 50)
    assert agents[0].weights.any()
    assert agents[0].weights.tobytes() == agents[1].weights.tobytes()


@pytest.mark.parametrize(
    ("cls", "settings"),
    [
        (sg.Sarsa, {"n_steps": 3, "alpha": 0.5}),
        (sg.ExpectedSarsa, {}),
        (sg.QLambda, {}),
        (sg.DoubleQLearning, {}),
        (sg.MonteCarlo, {}),
    ],
)
def test_each_rule_learns(cls, settings):
    env = Walk(lambda rng: rng.random(2), lambda at, action: (float(action == 2), True))
    agent = cls(env, features=sg.AdaptiveTiles(0), seed=0, **settings)
    agent.learn(steps=SURVEY + 100)
    assert agent.predict([0.5, 0.5])[0] == 2


def test_only_a_rules_own_target_teaches():
    class Contrary(sg.Rule):
        def target(self, step):
            return -step.reward

    env = Walk(lambda rng: rng.random(2), lambda at, action: (float(action != 2), False))
    agent = type("Mine", (sg.Agent,), {"rule_type": Contrary})(env, features=FEW, gamma=0, seed=0)
    agent.learn(steps=SURVEY + 200)
    assert agent.predict(env.at)[0] == 2


@pytest.mark.parametrize("shape", [(70,), (2, 5, 4)])
def test_the_manuals_function_plays_a_saved_agent(shape, tmp_path):
    blocks = re.findall(
        r"```python\n(.*?)```", (ROOT / "docs/features.md").read_text("utf-8"), re.S
    )
    code, names = (
        next(block for block in blocks if "def action_values" in block),
        {"sg": sg, "gym": gym},
    )
    exec(code.partition("agent.save(")[0], names)
    rng = np.random.default_rng(0)
    seen = rng.choice(4, (30, *shape), p=[0.85, 0.07, 0.04, 0.04])
    rows = [(x, rng.random(), False, False) for x in seen[:20]]
    env = Script(rows, seen[0], spaces.Box(0, 3, shape), spaces.Discrete(2))
    agent = sg.Sarsa(env, features=FEW, seed=0)
    agent.learn(steps=SURVEY + 150)
    assert ("objects" in repr(agent)) == (len(shape) > 1)
    agent.save(tmp_path / "agent.npz")
    saved = dict(np.load(tmp_path / "agent.npz"))
    played = [names["action_values"](saved, x) for x in seen]
    assert len(np.unique(played)) > 10
    np.testing.assert_allclose(played, agent.q_values(seen))


def test_without_numba_a_long_job_says_so_at_its_start(monkeypatch):
    monkeypatch.setattr(extras, "installed", lambda package: False)
    agent = sg.Sarsa(quadrants())
    agent.learn(steps=5)  # A warning would be an error.
    with pytest.warns(UserWarning, match="take minutes.*pip install numba"):
        agent.learn(steps=300_000, callback=lambda *_: False)
    assert agent.steps == 6


# The rest share one compiled learner.


@pytest.mark.slow
def test_compiled_plain_and_resumed_agree(tmp_path):
    def env():
        return gym.wrappers.TimeLimit(Walk(lambda rng: rng.random(2) * [3, 1], lock), 30)

    plain, fast = sg.Sarsa(env(), seed=0), sg.Sarsa(env(), seed=0)
    plain.learn(steps=300)
    plain.save(tmp_path / "agent.npz")
    plain = sg.load(tmp_path / "agent.npz", env())
    plain.predict([0, 0], deterministic=False)
    plain.env = quadrants()
    plain.learn(steps=200)
    with compiled_player.forced(True):
        fast.learn(steps=300)
        fast.env = quadrants()
        fast.learn(steps=200)
    assert plain.weights.any()
    assert fast.weights.tobytes() == plain.weights.tobytes()


@pytest.mark.parametrize(("scale", "shift"), [(1, 0), (1e-6, 0), (1, -1e4)])
def test_it_generalises_in_any_units_and_with_any_rewards(scale, shift):
    agent = sg.Sarsa(quadrants(scale, shift), seed=0)
    with compiled_player.forced(True):
        agent.learn(steps=3_000)
    corners = [[650, -5e-4], [650, 5e-4], [750, -5e-4], [750, 5e-4]]
    assert agent.predict(corners)[0].tolist() == [0, 1, 2, 3]


def test_it_finds_a_distant_goal_on_a_slippery_floor():
    rng = np.random.default_rng(0)

    def slippery(at, action):
        return (0.0, False) if rng.random() < 0.2 else lock(at, action)

    env = gym.wrappers.TimeLimit(Walk(lambda rng: [0, 0], slippery), 100)
    agent = sg.Sarsa(env, seed=0)
    with compiled_player.forced(True):
        agent.learn(steps=12_000)
    assert agent.predict([[n, 0] for n in range(20)])[0].tolist() == CODE[:20].tolist()


def test_it_finds_a_goal_that_chance_never_would_and_keeps_what_it_learned():
    env = gym.wrappers.TimeLimit(Walk(lambda rng: [0, 0.25], lock), 100)
    agent = sg.Sarsa(env, seed=0)
    with compiled_player.forced(True):
        agent.learn(steps=12_000)
    assert sg.evaluate(agent, env, episodes=1).lengths.tolist() == [20]
    before = agent.q_values([0, 0.25])
    agent.update([1e5 / 3, -7.1], 0, 0.0, [1e5, 0.1], False)
    assert agent.q_values([0, 0.25]).tolist() == before.tolist()
