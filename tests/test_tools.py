"""Against the real packages. Run with `pytest -m tools`."""

import os
import signal
import threading
import time

import gymnasium as gym
import numpy as np
import pytest
from gymnasium import spaces

import sarsa_gym as sg

pytestmark = pytest.mark.tools
IDS = ["SarsaChain-v0", "SarsaGrid-v0", "SarsaWindy-v0"]
ROW = spaces.Discrete(4)


@pytest.mark.parametrize(
    ("space", "convert"),
    [
        (spaces.Discrete(16), int),
        (spaces.Tuple([ROW, ROW]), lambda state: divmod(state, 4)),
        (spaces.Dict(row=ROW, column=ROW), lambda state: {"row": state // 4, "column": state % 4}),
    ],
)
def test_stable_baselines_evaluates_our_agent(space, convert):
    from stable_baselines3.common.evaluation import evaluate_policy

    env = gym.wrappers.TransformObservation(gym.make("SarsaGrid-v0"), convert, space)
    agent = sg.Sarsa(env, seed=0)
    agent.learn(episodes=2000)
    returns, _ = evaluate_policy(agent, env, 200, return_episode_rewards=True, warn=False)
    assert set(returns) == {0, -1, -2}  # The optimal returns of the grid's starts.


@pytest.mark.parametrize("env_id", IDS)
def test_stable_baselines_accepts_our_envs(env_id):
    import warnings

    from stable_baselines3 import DQN
    from stable_baselines3.common.env_checker import check_env

    with warnings.catch_warnings(action="error"):
        check_env(gym.make(env_id).unwrapped)
    assert (
        DQN("MlpPolicy", gym.make(env_id), learning_starts=50, seed=0).learn(200).num_timesteps
        == 200
    )


def test_maskable_ppo_on_the_chain():
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.evaluation import evaluate_policy

    env = gym.make("SarsaChain-v0")
    ppo = MaskablePPO("MlpPolicy", env, n_steps=64, seed=0).learn(128)
    assert evaluate_policy(ppo, env, 5, warn=False) == (1, 0)
    assert evaluate_policy(sg.Sarsa(env), env, 5, warn=False) == (1, 0)


@pytest.mark.parametrize(
    "make",
    [lambda: gym.make("SarsaChain-v0"), lambda: sg.graph_env([("a", "b", 0), ("b", "c", 1)])],
)
def test_minari_records_a_trained_agent(make, tmp_path, monkeypatch):
    import minari

    monkeypatch.setenv("MINARI_DATASETS_PATH", str(tmp_path))
    agent = sg.Sarsa(make(), seed=0)
    agent.learn(episodes=500)
    recorder = minari.DataCollector(make(), record_infos=True)
    sg.evaluate(agent, recorder, episodes=4, seed=0)
    dataset = recorder.create_dataset("sarsa-v0", algorithm_name="SARSA")
    assert [episode.rewards.tolist() for episode in dataset] == [[0, 1]] * 4
    assert dataset.recover_environment().observation_space == recorder.observation_space


def test_optuna_tunes_and_prunes():
    import optuna

    env = sg.compile(gym.make("SarsaGrid-v0"))

    def objective(trial):
        agent = sg.Sarsa(
            env, alpha=0.5, epsilon=trial.suggest_categorical("epsilon", [0.01, 1.0]), seed=0
        )
        for stage in range(3):
            trial.report(mean := agent.learn(episodes=500).returns.mean(), stage)
            if trial.should_prune():
                raise optuna.TrialPruned
        return mean

    sampler = optuna.samplers.GridSampler({"epsilon": [0.01, 1.0]}, seed=0)
    search = optuna.create_study(
        direction="maximize", sampler=sampler, pruner=optuna.pruners.ThresholdPruner(lower=-5)
    )
    search.optimize(objective, n_jobs=2)
    assert {(t.params["epsilon"], t.state.name) for t in search.trials} == {
        (0.01, "COMPLETE"),
        (1.0, "PRUNED"),
    }


@pytest.mark.usefixtures("compiled_learner")
def test_minigrid():
    env = gym.make("minigrid:MiniGrid-Empty-5x5-v0")
    agent = sg.Sarsa(env, seed=0)
    agent.learn(steps=30_000)
    assert sg.evaluate(agent, env, episodes=1).lengths[0] <= 7  # The shortest way takes 5.
    table = sg.Sarsa(env, features="table", seed=0)
    table.learn(steps=30_000)
    assert len(table.q) <= 9 * 4
    assert sg.evaluate(table, env, episodes=1).lengths[0] <= 7


def test_simple_grid():
    env, options = gym.make("gym_simplegrid:SimpleGrid-4x4-v0"), {"start_loc": 0, "goal_loc": 15}
    agent = sg.Sarsa(env, seed=0)
    agent.learn(episodes=1000, reset_options=options)
    result = sg.evaluate(agent, env, episodes=1, reset_options=options)
    assert (result.lengths[0], result.truncated[0]) == (6, False)


@pytest.mark.parametrize("env_id", IDS[:2])
def test_video_and_human_rendering(env_id, tmp_path):
    env = gym.wrappers.RecordVideo(gym.make(env_id, render_mode="rgb_array"), str(tmp_path))
    sg.evaluate(sg.Sarsa(env), env, episodes=1, max_episode_steps=5)
    env.close()
    assert next(tmp_path.glob("*.mp4")).stat().st_size > 1000
    env = gym.make(env_id, render_mode="human")
    env.reset()
    assert env.window is not None
    env.close()


def test_dask_even_when_a_worker_is_killed(tmp_path):
    from distributed import Client, LocalCluster

    def study(**how):
        def make():
            return gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), abs)

        return sg.study(make, {"a": {"alpha": [0.1, 0.5]}}, runs=48, episodes=500, **how)

    expected, killed = study(), []
    with (
        LocalCluster(2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None) as cluster,
        Client(cluster) as client,
    ):
        victim = next(iter(client.run(os.getpid).values()))

        def kill_midway():
            while not list(tmp_path.rglob("*.npz")):
                time.sleep(0.005)
            killed.append(len(list(tmp_path.rglob("*.npz"))))
            os.kill(victim, signal.SIGKILL)

        threading.Thread(target=kill_midway, daemon=True).start()
        results = (
            study(executor=client.get_executor(), output=tmp_path),
            study(executor=client.get_executor()),
        )
        compiled = [
            sg.study("FrozenLake-v1", {"a": {}}, runs=99, steps=9999, executor=e)
            for e in (None, client.get_executor())
        ]
    assert killed[0] < len(list(tmp_path.rglob("*.npz")))
    for result in results:
        np.testing.assert_equal(result.scores(), expected.scores())
    np.testing.assert_equal(*(vars(result["a"].curve) for result in compiled))


def test_a_planner_learns_from_a_dataframe():
    import pandas as pd

    agent = sg.Planner(observation_space=ROW, action_space=ROW, gamma=0.5)
    agent.learn_from(pd.DataFrame([(0, 2, 1.0, 1, False), (1, 3, 4.0, 2, True)]))
    assert (agent.q[0, 2], agent.q[1, 3]) == (3, 4)
