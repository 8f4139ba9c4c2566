"""Large graphs and long time limits."""

import gymnasium as gym
import numpy as np
import pytest
from helpers import CLIFF, graph, random_arrays
from hypothesis import given, settings
from hypothesis import strategies as st

import sarsa_gym as sg
from sarsa_gym.mdp.solver import equations, horizons


def ring(n, onward):
    """Two actions, each to the next state or else to a random one. The last state ends it."""
    rng = np.random.default_rng(0)
    targets = np.column_stack([(np.arange(2 * n) // 2 + 1) % n, rng.integers(n, size=2 * n)])
    return sg.TabularMDP(
        2,
        np.arange(0, 4 * n + 1, 2),
        np.tile([onward, 1 - onward], 2 * n),
        targets.ravel(),
        -rng.random(4 * n),
        targets.ravel() == n - 1,
        np.eye(1, n)[0],
    )


@pytest.mark.parametrize("gamma", [0.999, 1])
def test_a_slowly_mixing_graph_is_solved_with_no_dense_factors(gamma, monkeypatch):
    factorise, mdp = equations._factorise, ring(5000, 0.99)

    def sparse_only(matrix):
        assert matrix.nnz <= 2 * matrix.shape[0]
        return factorise(matrix)

    monkeypatch.setattr(equations, "_factorise", sparse_only)
    v = sg.solve(mdp, gamma=gamma).v
    ahead = mdp.probabilities * (mdp.rewards + gamma * v[mdp.next_states] * ~mdp.terminated)
    np.testing.assert_allclose(ahead.reshape(-1, 2, 2).sum(axis=2).max(axis=1), v, rtol=1e-11)


def test_tiny_values_far_from_the_reward_are_exact():
    rows = ["G" + "." * 99, *["." * 100] * 98, "." * 99 + "S"]
    mdp = sg.TabularMDP.from_env(sg.map_env(rows, step_reward=0, goal_reward=1))
    assert sg.solve(mdp, gamma=0.5).start_value / 0.5**197 == pytest.approx(1)


def test_iterated_values_are_exact_to_rounding():
    mdp, moves = ring(600, 0.99), np.zeros((600, 600))
    first = np.arange(2400) % 4 < 2
    chances = mdp.probabilities[first]
    np.add.at(
        moves, (np.arange(1200) // 2, mdp.next_states[first]), chances * ~mdp.terminated[first]
    )
    rewards = (chances * mdp.rewards[first]).reshape(-1, 2).sum(axis=1)
    exact = np.linalg.solve(np.eye(600) - 0.8 * moves, rewards)
    np.testing.assert_allclose(sg.policy_value(mdp, [0] * 600, gamma=0.8).v, exact, rtol=1e-12)


def test_a_long_random_walk():
    mdp = sg.TabularMDP.from_env(sg.map_env("G" + "." * 499 + "S" + "." * 499 + "G"))
    walk = np.tile([0, 0.5, 0, 0.5], (1001, 1))
    assert sg.policy_value(mdp, walk, gamma=1).start_value == pytest.approx(-(500**2), rel=1e-9)


def test_a_looping_policy_under_a_huge_limit():
    env = gym.make(CLIFF, max_episode_steps=10**12)
    score = sg.score(sg.Sarsa(env, initial_q=0), env)
    assert (score.exact_return, score.optimal_return) == (-(10**12), -13)


@pytest.mark.parametrize("most_squared", [0, 2500])
@pytest.mark.parametrize("period", [1, 2, 97])
def test_a_cycle_under_a_huge_limit(period, most_squared, monkeypatch):
    monkeypatch.setattr(horizons, "_MOST_SQUARED", most_squared)
    mdp = graph(*((f"s{s}", f"s{(s + 1) % period}", 0.1 * (s == 0)) for s in range(period)))
    total = pytest.approx(0.1 * ((10**10 + 2) // period + 1), abs=0.01)
    assert sg.policy_value(mdp, [0] * period, gamma=1, horizon=10**10 + 3).start_value == total
    assert sg.solve(mdp, gamma=1, horizon=10**10 + 3).start_value == total


def test_a_loop_that_is_left_very_seldom():
    mdp = graph(("a", "a", -1, "x", 1 - 2**-30), ("a", "end", -1, "x", 2**-30))
    expected = 2**30 * np.expm1(10**9 * np.log1p(-(2**-30)))
    value = sg.policy_value(mdp, [0, 0], gamma=1, horizon=10**9).start_value
    assert value == pytest.approx(expected, rel=1e-10)


def test_squaring_does_not_let_rounding_grow():
    mdp = graph(
        *((s, t, 1, "x", p) for s in "abc" for t, p in zip("abc", (0.1, 0.2, 0.7), strict=True))
    )
    value = sg.policy_value(mdp, [0] * 3, gamma=1, horizon=10**15).start_value
    assert value == pytest.approx(1e15, rel=1e-12)


@pytest.mark.parametrize(("horizon", "value", "action"), [(10**8, -1e8, 0), (10**12, -1e9, 1)])
def test_a_costly_way_out_pays_in_the_long_run(horizon, value, action):
    best = sg.solve(graph(("a", "a", -1), ("a", "end", -1e9)), gamma=1, horizon=horizon)
    assert (best.start_value, best.policy[0], best.q.max(axis=1)[0]) == (value, action, value)


def test_extrapolation_stops_where_the_best_action_changes():
    mdp = graph(
        ("a", "a", -1, "x", 0.5), ("a", "b", -1, "x", 0.5), ("b", "a", -1), ("b", "end", -1e9)
    )
    assert sg.solve(mdp, gamma=1, horizon=10**12).start_value == pytest.approx(-1e9 - 2, abs=0.01)


def test_a_large_ring_under_a_huge_limit():
    edges = ((f"s{s}", f"s{(s + hop) % 150}", 1, "x", 0.5) for s in range(150) for hop in (1, 2))
    value = sg.policy_value(graph(*edges), [0] * 150, gamma=1, horizon=10**9)
    assert value.start_value == pytest.approx(10**9, rel=1e-12)


@settings(max_examples=8)
@given(st.integers(0, 10**6), st.sampled_from([1, 0.999]))
def test_extrapolation_against_every_step(seed, gamma):
    transitions, rewards = random_arrays(seed, [-900, -1, 0, 0.3, 1])
    v, first = np.zeros(4), np.zeros(4)
    for _ in range(5001):
        v = (rewards + gamma * transitions @ v).max(axis=1)
        first = rewards[:, 0] + gamma * transitions[:, 0] @ first
    mdp = sg.TabularMDP.from_arrays(transitions, rewards, [1, 0, 0, 0], [3])
    asked = {"gamma": gamma, "horizon": 5001}
    np.testing.assert_allclose(sg.solve(mdp, **asked).v, v, rtol=1e-9, atol=1e-8)
    np.testing.assert_allclose(sg.policy_value(mdp, [0] * 4, **asked).v, first, 1e-9, 1e-8)
