"""Exact scores: of any kind of player, on Blackjack, and per step."""

import functools
import itertools

import gymnasium as gym
import numpy as np
import pytest
from gymnasium.envs.toy_text.blackjack import deck, sum_hand
from helpers import CLIFF, TAXI, graph, model, random_arrays
from hypothesis import given, settings
from hypothesis import strategies as st

import sarsa_gym as sg
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator
from sarsa_gym.mdp.solver.model import SparseModel


def test_a_students_own_table_or_function():
    env = gym.make(CLIFF)
    q = sg.solve(model(CLIFF), gamma=1).q
    actions = q.argmax(axis=1)
    for player in (
        q,
        q.tolist(),
        actions,
        actions * 1.0,
        actions.item,
        q.__getitem__,
        dict(enumerate(q)),
    ):
        assert sg.score(player, env) == sg.Score(-13, -13, 37, 37, loops=False)
    assert sg.score({}, env).exact_return == -np.inf


def test_masks_bind_q_values_but_not_chosen_actions():
    env = gym.make(TAXI)
    q = sg.solve(model(TAXI), gamma=1).q
    assert sg.score(np.where(np.isinf(q), 99, q), env).exact_return == pytest.approx(7.93)
    assert sg.score(lambda _: 5, env).exact_return == pytest.approx(-10 * 200)


@pytest.mark.parametrize(
    ("player", "message"),
    [
        (np.zeros((4, 48)), r"shape \(48, 4\)"),
        ("agent.npz", "got 'agent.npz'"),
        (np.full(48, 4), "has the action 4"),
        (np.full(48, 0.5), "has the action 0.5"),
        (np.full((48, 4), np.nan), "NaN"),
        (lambda _: None, "observation 0.*got None"),
    ],
)
def test_bad_players(player, message):
    with pytest.raises(ValueError, match=message):
        sg.score(player, gym.make(CLIFF))


@given(st.integers(0, 10**6), st.sampled_from([None, 1, 7, 100]))
def test_the_quick_score_is_the_solvers(seed, horizon):
    mdp = sg.TabularMDP.from_arrays(*random_arrays(seed, [-1, 0, 0, 2]), [0.5, 0, 0.5, 0], [3])
    for policy in itertools.product((0, 1), (0, 1), (0, 1), [0]):
        try:
            value = sg.policy_value(mdp, policy, gamma=1, horizon=horizon).start_value
        except ValueError:
            continue
        if not (judge := ExactEvaluator(mdp, horizon)).per_step:
            assert judge.exact_return(policy) == pytest.approx(value)


@pytest.mark.parametrize(
    "options", [{"sab": False}, {"sab": True}, {"sab": False, "natural": True}]
)
def test_blackjack_against_real_play(options):
    env = gym.make("Blackjack-v1", **options).unwrapped
    judge, returns = ExactEvaluator.of(env), []
    env.reset(seed=0)
    for _ in range(5000):
        (total, *_), over = env.reset()[0], False
        while not over:
            (total, *_), reward, over, *_ = env.step(int(total < 17))
        returns.append(reward)
    exact = judge.exact_return(lambda observation: observation[0] < 17)
    assert exact == pytest.approx(np.mean(returns), abs=4 * np.std(returns) / 5000**0.5)


def test_what_a_natural_adds():
    def worth(**options):
        return sg.score(np.zeros((32, 11, 2)), gym.make("Blackjack-v1", **options)).exact_return

    @functools.cache
    def ends_on_21(hand):
        if sum_hand(hand) >= 17:
            return sum_hand(hand) == 21
        return sum(ends_on_21(tuple(sorted((*hand, card)))) for card in deck) / len(deck)

    dealer_21 = ends_on_21(())
    natural, plain = 8 / 169, worth(sab=False)
    bonus = worth(sab=False, natural=True) - plain
    assert bonus == pytest.approx(natural * (1 - dealer_21) / 2)
    assert worth(sab=True) - plain == pytest.approx(natural * (dealer_21 - natural))


def test_a_blackjack_agent_is_read_by_observation():
    agent = sg.Sarsa(env := gym.make("Blackjack-v1"), seed=0)
    agent.learn(episodes=300)
    score = sg.score(agent, env)
    assert score.exact_return == sg.score(agent.q_values, env).exact_return
    assert (score.optimal_return, score.states) == (pytest.approx(-0.043, abs=5e-4), 280)
    with pytest.raises(ValueError, match="TransformReward"):
        sg.score(agent, gym.wrappers.TransformReward(env, abs))


def test_a_task_with_no_end_is_scored_per_step():
    edges = [("day", "day", 0.5), ("day", "night", 2), ("night", "day", 0)]
    assert sg.score([0, 0], sg.graph_env(edges)) == sg.Score(None, None, 1, 2, True, 0.5, 1)
    limited = sg.score([1, 0], sg.graph_env(edges, max_episode_steps=3))
    assert limited == sg.Score(4, 4, 2, 2, True, 1, 1)
    assert ExactEvaluator.of(sg.graph_env(edges)).exact_return([0, 0]) == 0.5


def test_rates_differ_by_class():
    fork = ("s", "a", 0, "bet", 0.25), ("s", "b", 0, "bet", 0.75), ("s", "b", 1e9, "cash")
    best = sg.solve_rate(graph(*fork, ("a", "a", 5), ("b", "b", 1)))
    assert (best.rates.tolist(), best.policy[0], best.q[0, 1]) == ([2, 5, 1], 0, -np.inf)


def test_differential_values():
    value = sg.policy_rate(graph(("day", "night", 2), ("night", "day", 0)), [0, 0])
    assert (value.reward_rate, value.v.tolist()) == (1, [0.5, -0.5])


def test_a_rate_when_the_first_state_is_almost_never_seen():
    def outcomes(n, _):
        return [(0.9, min(n + 1, 600), n - 600, False), (0.1, max(n - 1, 0), n - 600, False)]

    mdp = sg.model_env(outcomes, start=0, actions=[0]).unwrapped.mdp
    assert sg.solve_rate(mdp).reward_rate == pytest.approx(-1 / 8)


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([0, 0.2]), st.sampled_from([0, 1e6]))
def test_rates_against_every_policy_played_for_long(seed, epsilon, shift):
    transitions, rewards = random_arrays(seed, [-2, 0, 1, 3])
    transitions[3, :, 3], rewards = 1, rewards + shift
    mdp, rates = sg.TabularMDP.from_arrays(transitions, rewards, [1, 0, 0, 0]), []
    for policy in itertools.product((0, 1), (0, 1), (0, 1), [0]):
        weights = epsilon / 2 + (1 - epsilon) * np.eye(2)[list(policy)]
        # Pausing half of the time keeps the rates, and takes away any period.
        limit = np.linalg.matrix_power(
            (np.einsum("sa,sat->st", weights, transitions) + np.eye(4)) / 2, 2**22
        )
        rates.append(limit / limit.sum(axis=1, keepdims=True) @ (weights * rewards).sum(axis=1))
        np.testing.assert_allclose(sg.policy_rate(mdp, weights).rates, rates[-1], 0, 1e-5)
    np.testing.assert_allclose(sg.solve_rate(mdp, epsilon=epsilon).rates, np.max(rates, 0), 0, 1e-5)


def test_a_walled_in_cell_does_not_keep_the_optimum_from_settling(monkeypatch):
    backups, backup = [], SparseModel.backup
    monkeypatch.setattr(SparseModel, "backup", lambda *a: backups.append(1) or backup(*a))
    env = sg.map_env("S..G#.", max_episode_steps=3000)
    assert sg.score([3] * 6, env).optimal_return == -3
    assert len(backups) < 100
