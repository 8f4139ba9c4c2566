import csv
import os
import signal
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context

import gymnasium as gym
import numpy as np
import pytest
from helpers import Script

import sarsa_gym as sg
from sarsa_gym.envs import pacing
from sarsa_gym.experiments.studies import pools

AGENTS = {"one": {"initial_q": 0.1}, "two": {"algorithm": "sarsa_lambda", "lam": 0.5}}


def numbers(result):
    return {
        label: [
            outcome.seeds,
            vars(outcome.curve),
            outcome.run_means,
            outcome.steps,
            outcome.exact_returns,
        ]
        for label, outcome in result.items()
    }


def uncompilable(scale=1):
    return gym.wrappers.TransformReward(gym.make("FrozenLake-v1"), lambda reward: scale * reward)


@pytest.mark.slow
@pytest.mark.parametrize("budget", [{"episodes": 30}, {"steps": 333}])
def test_results_do_not_depend_on_where_they_run(budget, monkeypatch):
    def study(env="FrozenLake-v1", **how):
        return sg.study(env, AGENTS, runs=19, seed=3, **budget, **how)

    inline = study()
    monkeypatch.setattr(pacing, "_SECONDS_PER_STEP", 1)
    others = [study(workers=1), study(workers=3), study(lambda: uncompilable(), workers=2)]
    with ThreadPoolExecutor(2) as executor:
        others.append(study(executor=executor))
    assert [result.compiled for result in (inline, *others)] == [False, True, True, False, True]
    for result in others:
        np.testing.assert_equal(numbers(result), numbers(inline))


def test_a_process_pool_takes_a_lambda():
    with ProcessPoolExecutor(1, get_context("spawn")) as executor:
        result = sg.study(
            lambda: gym.wrappers.TransformReward(gym.make("SarsaChain-v0"), lambda r: 3 * r),
            {"a": {}},
            runs=2,
            episodes=2,
            executor=executor,
        )
    assert result["a"].run_means.tolist() == [3, 3]


def test_the_last_greedy_episode_stands_in_for_an_exploring_one_in_the_curve_alone():
    outcome = sg.study("SarsaGrid-v0", {"a": {}}, runs=1, episodes=60)["a"]
    history = sg.Sarsa(gym.make("SarsaGrid-v0"), seed=outcome.seeds[0]).learn(episodes=60)
    latest = np.maximum.accumulate(np.arange(60) * ~history.exploring)
    assert outcome.curve.mean.tolist() == history.returns[latest].tolist()
    assert outcome.run_means[0] == pytest.approx(history.returns.mean())


def test_each_run_can_be_repeated_alone():
    result = sg.study(
        "SarsaGrid-v0", {"a": {"epsilon": 0.5}, "b": {}}, runs=10, episodes=40, exact=True
    )
    agents = [
        sg.Sarsa(gym.make("SarsaGrid-v0"), seed=seed, epsilon=0.5) for seed in result["a"].seeds
    ]
    a, b = np.array([agent.learn(episodes=40).returns for agent in agents]), result["b"].run_means
    assert result["a"].seeds == result["b"].seeds
    assert result["a"].run_means == pytest.approx(a.mean(axis=1))
    assert result["a"].curve.mean == pytest.approx(a.mean(axis=0))
    t = 2.262157  # Student's 97.5% point for 9 degrees of freedom.
    assert result["a"].curve.high == pytest.approx(
        a.mean(axis=0) + t * a.std(axis=0, ddof=1) / 10**0.5, abs=1e-5
    )
    paired = a.mean(axis=1) - b
    assert result.difference("a", "b").low == pytest.approx(
        paired.mean() - t * paired.std(ddof=1) / 10**0.5, abs=1e-5
    )
    assert result["a"].exact_returns.tolist() == [
        sg.score(agent, agent.env).exact_return for agent in agents
    ]
    assert result.optimum == pytest.approx(-1)
    assert result.scores()["b"].shape == (10, 1)


def test_the_curve_by_step():
    script = [
        (0, 1, False, False),
        (0, 1, True, False),
        (0, 5, False, False),
        (0, 0, False, False),
        (0, 0, True, False),
    ]
    outcome = sg.study(lambda: Script(script), {"a": {}}, runs=2, steps=6, workers=1)["a"]
    assert outcome.curve.x.tolist() == [1, 2, 3, 4, 5, 6]
    assert outcome.curve.mean.tolist() == [2, 2, 5, 5, 5, 5]
    assert outcome.episodes.tolist() == [2, 2]


def test_a_run_in_which_no_episode_ends():
    result = sg.study(
        lambda: Script([(0, 1, False, False)]), {"a": {}}, runs=1, steps=600, workers=1
    )
    assert result["a"].curve.x.tolist() == list(range(3, 601, 3))
    assert result["a"].curve.mean.tolist() == [1] * 200
    assert (result.summary()[0]["episodes"], result.summary()[0]["truncated"]) == (0, 1)


def test_exact_figures():
    result = sg.study("SarsaGrid-v0", {"a": {}, "b": {"alpha": 1}}, runs=9, episodes=5, exact=True)
    a, b = (outcome.exact_returns for outcome in result.values())
    row = result.summary()[0]
    assert row["exact_median"] == sorted(a)[4] != row["exact_mean"] == pytest.approx(sum(a) / 9)
    assert result.difference("a", "b", exact=True).mean == pytest.approx(sum(a - b) / 9)


def test_sweeps():
    result = sg.study(
        "SarsaChain-v0",
        {"s": {"alpha": [0.1, 0.5], "algorithm": ["sarsa", "q_learning"]}},
        runs=1,
        episodes=1,
    )
    assert list(result)[:2] == ["s alpha=0.1 algorithm=sarsa", "s alpha=0.1 algorithm=q_learning"]
    assert len(result) == 4


@pytest.mark.parametrize(
    ("agents", "message"),
    [
        ({"a": {"alhpa": 1}}, "'a'.*did you mean 'alpha'"),
        ({"a": {"alpha": []}}, "empty"),
        ({"alpha": 0.5}, "labels"),
        ({"a": {"seed": 1}}, "seed"),
        ({"a": {"alpha": [0.5, 0.5]}}, "twice"),
        ({"a": dict.fromkeys(["alpha", "gamma", "epsilon"], np.linspace(0, 1, 1000))}, "100,000"),
        ({"a": {"n_steps": range(1, 10**30)}}, "limit of 100,000"),
    ],
)
def test_bad_agents(agents, message):
    with pytest.raises(ValueError, match=message):
        sg.study("SarsaChain-v0", agents, runs=1, episodes=1)


@pytest.mark.parametrize("size", [{"episodes": 10**12}, {"episodes": 6e7}, {"runs": 6e7}])
def test_a_study_past_the_limit(size):
    with pytest.raises(ValueError, match="limit is 100,000,000"):
        sg.study("SarsaChain-v0", AGENTS, **{"runs": 1, "episodes": 1} | size)


@pytest.mark.parametrize(
    ("env", "size", "long"),
    [
        ("SarsaGrid-v0", {"steps": 199_999}, False),
        ("SarsaGrid-v0", {"steps": 100_000, "agents": AGENTS}, True),
        ("SarsaGrid-v0", {"steps": 100_000, "runs": 2}, True),
        ("CliffWalking-v1", {"episodes": 1000}, False),
        ("CliffWalking-v1", {"episodes": 1000, "max_episode_steps": 200}, True),
        ("FrozenLake-v1", {"episodes": 2000}, True),
        ("FrozenLake-v1", {"episodes": 2000, "max_episode_steps": 99}, False),
        (lambda: sg.map_env(["S" + "." * 2500 + "G"]), {"episodes": 1}, True),
        (
            lambda: sg.graph_env([(0, 0, 0, "a", 0.999), (0, 1, 0, "a", 0.001)]),
            {"episodes": 300},
            True,
        ),
    ],
)
def test_only_a_long_study_compiles(env, size, long, monkeypatch):
    def stop(jobs, *_):
        raise InterruptedError(jobs[0].compiled)

    monkeypatch.setattr(pools, "run_jobs", stop)
    with pytest.raises(InterruptedError, match=str(long)):
        sg.study(env, **{"agents": {"a": {}}, "runs": 1} | size)


def test_a_failing_run_names_its_label_and_seed():
    seed = sg.study("SarsaChain-v0", {"a": {}}, runs=1, episodes=1)["a"].seeds[0]
    with pytest.raises(RuntimeError, match=f"'mine' with seed {seed} failed: the reward is nan"):
        sg.study(lambda: uncompilable(np.nan), {"mine": {}}, runs=3, episodes=5, workers=1)


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
@pytest.mark.parametrize("ending", ["SIGINT", "SIGTERM", "SIGKILL", "finish"])
def test_no_worker_outlives_a_study_without_psutil_or_pgrep(ending):
    code = f"""
import os, signal, sys, time
sys.modules["psutil"], parent = None, os.getpid()
signal.signal(signal.SIGINT, signal.default_int_handler)
import gymnasium as gym, sarsa_gym as sg

def make():
    if os.getpid() != parent and {ending != "finish"}:
        os.kill(parent, signal.{ending})
        time.sleep(60)
    return gym.make("Blackjack-v1")

print(len(sg.study(make, dict(a=dict()), runs=1, episodes=1, workers=2)))
"""
    # Workers hold the output open, so this returns only once they have all gone.
    done = subprocess.run(
        [sys.executable, "-c", code],
        env={**os.environ, "PATH": ""},
        capture_output=True,
        timeout=40,
    )
    assert done.returncode == -getattr(signal, ending, 0), done.stderr
    assert ending != "finish" or (done.stdout, done.stderr) == (b"1\n", b"")


@pytest.fixture
def jobs_run(monkeypatch):
    jobs, run_job = [], pools.run_job

    def counting(job, *rest):
        if len(jobs) == counting.interrupt_at:
            raise KeyboardInterrupt
        jobs.append(job)
        return run_job(job, *rest)

    counting.interrupt_at, counting.jobs = None, jobs
    monkeypatch.setattr(pools, "run_job", counting)
    return counting


@pytest.mark.parametrize("env", ["FrozenLake-v1", uncompilable])
def test_an_interrupted_study_resumes(env, tmp_path, jobs_run):
    def study(**how):
        return sg.study(env, AGENTS, runs=4, episodes=20, workers=1, **how)

    jobs_run.interrupt_at = 5
    with pytest.raises(KeyboardInterrupt):
        study(output=tmp_path)
    next(tmp_path.rglob("*.npz")).write_bytes(b"damaged")
    jobs_run.interrupt_at = None
    resumed = study(output=tmp_path)
    assert len(jobs_run.jobs) == 8 + 1
    np.testing.assert_equal(numbers(resumed), numbers(study()))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({}, {"agents": {"a": {"gamma": 0.5}}}),
        ({}, {"episodes": 6}),
        ({}, {"seed": 1}),
        ({}, {"agents": {"a": {"algorithm": "q_learning"}}}),
        ({}, {"reset_options": {"level": 2}}),
        ({}, {"env_args": {"max_episode_steps": 3}}),
        ({}, {"exact": True}),
        ({}, {"max_episode_steps": 3}),
        ({}, {"env_args": {"is_slippery": False}}),
        ({"env": lambda: uncompilable(1)}, {"env": lambda: uncompilable(2)}),
        ({"env": uncompilable}, {"env": uncompilable, "env_args": {"scale": 2}}),
    ],
)
def test_a_change_never_reuses_results(before, after, tmp_path, jobs_run):
    base = {
        "env": "FrozenLake-v1",
        "agents": {"a": {}},
        "runs": 1,
        "episodes": 5,
        "workers": 1,
        "output": tmp_path,
    }
    for changes in before, before, after:
        sg.study(**base | changes)
    assert len(jobs_run.jobs) == 2


@pytest.mark.parametrize(("table", "rows"), [("summary", 1), ("curves", 4), ("runs", 3)])
def test_csv_keeps_labels_as_text(tmp_path, table, rows):
    sg.study("SarsaChain-v0", {"=1+1": {}, "한, 中": {}}, runs=3, episodes=4).to_csv(
        tmp_path / "out.csv", table
    )
    with (tmp_path / "out.csv").open(encoding="utf-8-sig") as file:
        read = list(csv.DictReader(file))
    assert [row["label"] for row in read] == ["'=1+1"] * rows + ["한, 中"] * rows
    assert {row.get("mean", row.get("mean_return")) for row in read} == {"1.0"}


def test_an_output_folder_takes_masks_in_parts(tmp_path):
    def make():
        steps = [(1, 2, False, False, ([0, 1], [1, 0, 1])), (2, 3, True, False)]
        return Script(steps, actions=gym.spaces.MultiDiscrete([2, 3]))

    result = sg.study(make, {"a": {}}, runs=1, episodes=2, workers=1, output=tmp_path)
    assert result["a"].run_means.tolist() == [5]
