import copy
import gc
import pickle
import random
import signal
import time
import weakref

import gymnasium as gym
import numpy as np
import pytest
from helpers import CLIFF, TAXI, Script, assert_same_run, blank

import sarsa_gym as sg


class OnlyResetAndStep:
    __slots__ = ("action_space", "observation_space", "reset", "step")

    def __init__(self, env):
        for name in self.__slots__:
            setattr(self, name, getattr(env, name))


def trained(env, seed=0, **budget):
    agent = sg.Sarsa(env, seed=seed)
    agent.learn(**budget or {"steps": 2000})
    return agent


def test_it_needs_only_the_spaces_reset_and_step():
    bare = trained(OnlyResetAndStep(gym.make("SarsaGrid-v0")))
    assert_same_run(bare, trained(gym.make("SarsaGrid-v0")))
    assert sg.evaluate(bare, bare.env, seed=0).returns.min() >= -2


def test_one_seed_fixes_the_run_and_no_global_generator_is_used():
    before = random.getstate(), np.random.get_state()[1].tolist()
    one, same, other = (trained(gym.make("FrozenLake-v1"), seed) for seed in (np.int64(7), 7, 8))
    assert_same_run(one, same)
    assert one.history.lengths.tolist() != other.history.lengths.tolist()
    assert before == (random.getstate(), np.random.get_state()[1].tolist())


@pytest.mark.parametrize("factor", [2.0**-20, 2.0**20])
def test_the_defaults_do_not_depend_on_the_scale_of_rewards(factor):
    scaled = gym.wrappers.TransformReward(gym.make("SarsaWindy-v0"), lambda reward: factor * reward)
    np.testing.assert_array_equal(trained(scaled).q, factor * trained(gym.make("SarsaWindy-v0")).q)


def test_a_drawn_seed_repeats_the_run():
    agent = trained(gym.make("SarsaGrid-v0"), None)
    assert_same_run(agent, trained(gym.make("SarsaGrid-v0"), agent.seed))


def test_the_agent_does_not_share_the_stream_of_its_seed():
    agent = sg.Sarsa(blank(), seed=4)
    assert agent.rule.rng.random() != np.random.default_rng(4).random()


def test_nothing_between_two_calls_changes_the_table():
    quiet, busy = trained(gym.make(TAXI)), trained(gym.make(TAXI))
    sg.evaluate(busy, busy.env, episodes=2)
    busy.predict(np.arange(500), deterministic=False)
    busy.predict(3, action_masks=[0, 0, 0, 0, 0, 1])
    busy.env.reset(seed=99)
    for agent in quiet, busy:
        agent.learn(steps=1000)
    assert_same_run(quiet, busy)


def test_evaluating_in_a_callback_changes_nothing():
    agent = sg.Sarsa(gym.make("FrozenLake-v1"), seed=0)
    agent.learn(
        steps=2000,
        callback=lambda a, _: sg.evaluate(a, a.env, episodes=1, seed=1),
        callback_every=20,
    )
    assert_same_run(agent, trained(gym.make("FrozenLake-v1")))


def test_the_end_of_a_steps_budget_truncates():
    env = Script([(1, 1, False, False), (2, 2, False, False), (3, 4, True, False)])
    history = sg.Sarsa(env).learn(steps=8)
    assert history.returns.tolist() == [7, 7, 3]
    assert history.lengths.tolist() == [3, 3, 2]
    assert history.truncated.tolist() == [False, False, True]


@pytest.mark.slow
def test_the_history_grows_past_its_first_arrays(monkeypatch):
    whole = trained(gym.make("SarsaGrid-v0"))
    monkeypatch.setattr("sarsa_gym.runner.history._FIRST_ROOM", 3)
    assert_same_run(whole, trained(gym.make("SarsaGrid-v0")))
    assert_same_run(whole, trained(sg.compile(gym.make("SarsaGrid-v0"))))


@pytest.mark.parametrize("make", [lambda env: env, sg.compile])
def test_a_callback_logs_and_stops(make):
    seen = []

    def log(agent, history):
        seen.append((len(history), agent.episodes, agent.steps == history.lengths.sum()))
        return len(history) < 30

    history = sg.Sarsa(make(gym.make("SarsaGrid-v0")), seed=0).learn(
        episodes=10**12, callback=log, callback_every=10
    )
    assert seen == [(10, 10, True), (20, 20, True), (30, 30, True)]
    assert len(history) == 30


def test_learning_sees_a_wrapper():
    env = gym.wrappers.TransformReward(gym.make("SarsaChain-v0"), lambda reward: 5 * reward)
    assert trained(env).q.max() == pytest.approx(5)


def test_predict_uses_the_given_mask_or_the_last_one_seen():
    agent = sg.Sarsa(blank(2, 3), initial_q=[[3, 2, 1], [3, 2, 1]])
    agent.act(0, [0, 0, 1])
    agent.act(0, [0, 1, 1])
    assert agent.predict(0) == (1, None)
    assert agent.predict(np.array([0, 1]))[0].tolist() == [1, 0]
    assert agent.predict([0, 1], action_masks=np.array([[1, 0, 0], [0, 0, 1]], bool))[
        0
    ].tolist() == [0, 2]
    assert agent.predict(0)[0] == 1


def test_a_step_with_no_mask_allows_everything_again():
    env = Script(
        [(1, 0, False, False, [0, 1]), (1, 0, False, False)], actions=gym.spaces.Discrete(2)
    )
    agent = sg.Sarsa(env, initial_q=[[0, 0], [9, 0], [0, 0], [0, 0]], epsilon=0, alpha=0.1)
    agent.learn(steps=3)
    assert env.played[1:] == [1, 0]


def test_evaluate_cuts_off_a_policy_that_loops():
    env = gym.make(CLIFF)
    result = sg.evaluate(sg.Sarsa(env), env, episodes=2)  # Action 0 walks into the top edge.
    assert (result.mean, result.n_truncated) == (-10_000, 2)
    assert sg.evaluate(sg.Sarsa(env), env, episodes=1, max_episode_steps=7).lengths.tolist() == [7]


def test_evaluate_gives_students_interval():
    env = Script([(0, reward, True, False) for reward in (1, 2, 3, 4, 5)])
    result = sg.evaluate(sg.Sarsa(env), env, episodes=5)
    half = 2.776445 * np.sqrt(2.5 / 5)
    assert result.interval == pytest.approx((3 - half, 3 + half))


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda agent: pickle.loads(pickle.dumps(agent))])
def test_a_copied_agent_carries_on_alike(clone):
    agent = trained(gym.make("SarsaChain-v0"))
    twin = clone(agent)
    for each in agent, twin:
        each.learn(steps=100)
    assert_same_run(agent, twin)


def test_settings_cannot_be_changed_to_no_effect():
    with pytest.raises(AttributeError, match="epsilon is fixed"):
        sg.Sarsa(blank()).epsilon = 0


@pytest.mark.parametrize("make", [lambda env: env, sg.compile])
def test_a_callback_by_steps_cuts_no_episode(make):
    seen = []
    agent = sg.Sarsa(make(gym.make("SarsaWindy-v0")), seed=0)
    agent.learn(
        steps=2000,
        callback=lambda a, h: seen.append((a.steps, h.reward_per_step)),
        callback_steps=500,
    )
    assert seen == [(500, -1), (1000, -1), (1500, -1), (2000, -1)]
    assert_same_run(agent, trained(gym.make("SarsaWindy-v0")))


@pytest.mark.parametrize(
    ("cls", "settings", "first"),
    [
        (sg.Sarsa, {}, "S=0 A=0 R=1 S'=1 A'=0  target 4.6  Q 2 -> 3.3"),
        (sg.SarsaLambda, {}, "S=0 A=0 R=1 S'=1 A'=0  target 4.6  Q 2 -> 3.3"),
        (sg.Sarsa, {"n_steps": 2}, "S=0 A=0 R=1 S'=1 A'=0  target 10  Q 2 -> 6"),
    ],
)
def test_each_update_can_be_printed(cls, settings, first, capsys):
    env = Script([(1, 1, False, False), (2, 10, True, False)])
    agent = cls(env, alpha=0.5, gamma=0.9, initial_q=[[2], [4], [0], [0]], **settings)
    agent.learn(episodes=1, on_update=print)
    last = "S=1 A=0 R=10 S'=2 A'=none  target 10  Q 4 -> 7"
    assert capsys.readouterr().out.splitlines() == [first, last]


def test_hearing_of_updates_changes_nothing():
    agent, heard = sg.Sarsa(sg.compile(gym.make("SarsaChain-v0")), seed=0), []
    history = agent.learn(steps=2000, on_update=heard.append)
    assert_same_run(agent, trained(gym.make("SarsaChain-v0")))
    assert len(heard) == 2000
    assert len(repr(history)) < 100


def test_the_table_goes_as_soon_as_the_agent_does():
    agent = trained(gym.make("SarsaChain-v0"))
    table = weakref.ref(agent.q.base)
    gc.disable()
    try:
        del agent
        assert table() is None
    finally:
        gc.enable()


def test_an_env_in_mid_episode_is_not_evaluated_on():
    def look(agent, _):
        sg.evaluate(agent, agent.env, episodes=1, max_episode_steps=5)

    with pytest.raises(RuntimeError, match="second env"):
        sg.Sarsa(gym.make(CLIFF)).learn(steps=9, callback=look, callback_steps=3)
    with pytest.raises(RuntimeError, match="second env"):
        sg.Sarsa(gym.make_vec("SarsaGrid-v0", 2)).learn(episodes=9, callback=look)


def test_stopping_in_mid_episode_keeps_its_rewards():
    agent = sg.Sarsa(Script([(0, 2, False, False)]))
    history = agent.learn(steps=99, callback=lambda *_: False, callback_steps=5)
    assert (len(history), history.unfinished_length, history.reward_per_step) == (0, 5, 2)


@pytest.mark.parametrize("features", [None, lambda state: np.eye(4)[state]])
@pytest.mark.parametrize(
    ("cls", "settings", "values"),
    [  # The rewards are 1, 2 and 4, and each value starts at 16.
        (sg.Sarsa, {"epsilon": 0, "n_steps": 2}, [2 + 4, 4 + 4, 4 + 8]),
        (sg.Sarsa, {"epsilon": 0, "n_steps": 5}, [3 + 2, 4 + 4, 4 + 8]),
        (sg.MonteCarlo, {"epsilon": 0}, [3 + 2, 4 + 4, 4 + 8]),
        (sg.TD, {"n_steps": 3}, [3 + 2, 4 + 4, 4 + 8]),
    ],
)
def test_stopping_in_mid_episode_loses_no_waiting_step(cls, settings, values, features):
    env = Script([(1, 1, False, False), (2, 2, False, False), (3, 4, False, False)])
    agent = cls(env, alpha=1, gamma=0.5, initial_q=16, features=features, **settings)
    agent.learn(steps=99, callback=lambda *_: False, callback_steps=3)
    learned = agent.value([0, 1, 2]) if cls is sg.TD else agent.q_values([0, 1, 2])[:, 0]
    assert learned.tolist() == values


@pytest.mark.parametrize(
    "make",
    [pytest.param(sg.compile, marks=pytest.mark.slow), lambda env: gym.make_vec(env.spec, 1)],
)
def test_stopping_in_mid_episode_teaches_what_a_budget_does(make):
    stopped, spent = (
        sg.MonteCarlo(make(gym.make("SarsaQueue-v0")), epsilon=0.5, seed=0) for _ in range(2)
    )
    stopped.learn(steps=999, callback=lambda *_: False, callback_steps=50)
    spent.learn(steps=50)
    assert stopped.q.tolist() == spent.q.tolist() and spent.q.any()


def test_double_q_tells_of_the_q_that_learns():
    env, told = Script([(0, 8, True, False)]), []
    agent = sg.DoubleQLearning(env, alpha=0.5, epsilon=0, seed=0)
    agent.learn(episodes=6, on_update=told.append)
    both = [0, 0]
    for update in told:
        assert (update.target, update.new) == (8, (update.old + 8) / 2)
        both[both.index(update.old)] = update.new
    assert agent.q[0, 0] == sum(both) / 2 and min(both) > 0


def test_ctrl_c_waits_for_the_table_to_grow(monkeypatch):
    steps = [(state, 0, False, False) for state in range(99)]
    agent = sg.Sarsa(
        Script(steps, observations=gym.spaces.Discrete(10**12)), initial_q=5, gamma=1, alpha=1
    )
    zeros = np.zeros

    def interrupted(shape, *rest, **named):
        if np.ndim(shape) and len(shape) == 2:
            signal.raise_signal(signal.SIGINT)
        return zeros(shape, *rest, **named)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(np, "zeros", interrupted)
        agent.learn(steps=99)
    agent.learn(steps=99)
    assert agent.q.tolist() == [[5]] * 99


def test_the_progress_bar_shows_the_recent_return(capsys):
    agent = sg.Sarsa(Script([(0, 7, True, False)]))
    agent.learn(episodes=4, progress=True, callback=lambda *_: time.sleep(0.06))
    assert "recent return 7" in capsys.readouterr().err
