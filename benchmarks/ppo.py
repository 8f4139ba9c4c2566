"""The race between `Sarsa(env)` and Stable-Baselines3's PPO, on the tasks of large_tasks.py.

    python benchmarks/ppo.py [--agents ...] [--tasks ...] [--seeds ...] [--results FOLDER]

Each finished run is kept, and is not repeated. Pass --again after changing an agent.
PPO has 16 envs, normalised rewards, one thread, `SETTINGS`, and otherwise its defaults.
Times leave out evaluation and compilation.
"""

import argparse
import json
import math
import sys
import time
from collections.abc import Callable, Collection, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym
import numpy as np
from large_tasks import TASKS, LargeTask
from measure import figure, heading, row

import sarsa_gym as sg

Curve = list[tuple[int, float, float]]  # Steps, processor seconds of learning, mean greedy return.
EARLY, FINAL = 100_000, 1_000_000
CHECKS = (2_000, 4_000, 8_000, 16_000, 32_000, 56_000, EARLY, 180_000, 320_000, 560_000, FINAL)
# Enough for a standard error of 1% to 3% of a good return. The other checks play a fifth as many.
EPISODES = {
    "lost sales": 100, "sysadmin": 100, "queues": 300, "courier": 500, "knapsack": 200,
    "offers": 20_000, "battery": 100, "four in a row": 1_000, "2048": 200, "snake": 300,
    "seats": 300, "labyrinth": 5, "hanoi": 5,
}  # fmt: skip
ENVS, SETTINGS = 16, {"n_steps": 128, "batch_size": 256, "ent_coef": 0.01}


class Results:
    """A folder of finished runs, with a JSON file for each agent, task and seed."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def path(self, agent: str, task: str, seed: object) -> Path:
        return self.folder / f"{agent}_{task.replace(' ', '-')}_{seed}.json"

    def keep(self, agent: str, task: str, seed: int, curve: Curve) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.path(agent, task, seed)
        path.with_suffix(".part").write_text(json.dumps(curve))
        path.with_suffix(".part").replace(path)  # A reader never sees half a file.

    def curves(self, agent: str, task: str) -> list[Curve]:
        paths = self.folder.glob(self.path(agent, task, "*").name)
        return [json.loads(path.read_text()) for path in paths]

    def returns(self, agent: str, task: str, steps: int) -> list[float]:
        return [mean for curve in self.curves(agent, task) for n, _, mean in curve if n == steps]

    def median(self, agent: str, task: str, steps: int) -> float:
        """Return the median return over the seeds, or NaN if there are none."""
        return float(np.median(self.returns(agent, task, steps) or math.nan))


def run_chosen(
    arguments: Sequence[str],
    description: str | None,
    agents: dict[str, Callable[[str, int], Curve]],
    tasks: Collection[str],
) -> tuple[Results, list[str]]:
    """Make the runs that a command line asks for, and return the results and the chosen tasks."""
    parser = argparse.ArgumentParser(
        description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--agents", nargs="+", choices=agents, default=list(agents))
    parser.add_argument("--tasks", nargs="+", choices=tasks, default=list(tasks))
    parser.add_argument("--seeds", nargs="+", type=int, default=range(5))
    parser.add_argument("--results", type=Path, default=Path(__file__).with_name(".runs_cache"))
    parser.add_argument("--again", action="store_true", help="replace the chosen runs")
    parser.add_argument("--tables", action="store_true", help="only print what is finished")
    chosen = parser.parse_args(arguments)
    results = Results(chosen.results)
    for seed in () if chosen.tables else chosen.seeds:
        for task in chosen.tasks:
            for agent in chosen.agents:
                if chosen.again or not results.path(agent, task, seed).exists():
                    results.keep(agent, task, seed, curve := agents[agent](task, seed))
                    _, seconds, mean = curve[-1]
                    note = f"{agent}, {task}, seed {seed}: {figure(mean)} in {seconds:.1f} s"
                    print(note, file=sys.stderr, flush=True)
    return results, chosen.tasks


def sarsa_curve(make: Callable[[], gym.Env[Any, Any]], seed: int, checks: dict[int, int]) -> Curve:
    """Train `Sarsa(env)`. `checks` gives the episodes to play after each number of steps."""
    curve: Curve = []
    second, steps, every = make(), max(checks), math.gcd(*checks)

    def check(agent: sg.Agent, _: object = None) -> None:
        nonlocal began
        if due := [n for n in list(checks)[len(curve) :] if n <= agent.steps]:
            paused = time.process_time()
            played = sg.evaluate(agent, second, episodes=checks[due[0]], seed=1000 + seed)
            curve.append((due[0], paused - began, played.mean))
            began += time.process_time() - paused

    # The same call, stopped at once, compiles before the clock starts.
    sg.Sarsa(second).learn(steps=steps, callback=lambda *_: False, callback_steps=min(every, 2000))
    env, began = make(), time.process_time()
    agent = sg.Sarsa(env, seed=seed)
    agent.learn(steps=steps, callback=check, callback_steps=every)
    check(agent)
    return curve


def episodes_at_checks(name: str) -> dict[int, int]:
    return {steps: EPISODES[name] // (1 if steps in (EARLY, FINAL) else 5) for steps in CHECKS}


def sarsa(name: str, seed: int) -> Curve:
    return sarsa_curve(TASKS[name]().env, seed, episodes_at_checks(name))


class NetworkInputs(gym.Wrapper[Any, Any, Any, Any]):
    """Gives each number both scaled to [0, 1] and one-hot, and masks as sb3-contrib wants them."""

    def __init__(self, task: LargeTask) -> None:
        super().__init__(task.env())
        space: Any = task.space
        highs = space.nvec - 1 if hasattr(space, "nvec") else getattr(space, "high", 1)
        self.highs = np.broadcast_to(highs, space.shape).ravel().astype(int)
        ends = task.size + np.cumsum(self.highs + 1)
        self.starts = ends - self.highs - 1
        self.observation_space = gym.spaces.Box(0, 1, (int(ends[-1]),))

    def reset(self, **options: Any) -> tuple[Any, dict[str, Any]]:
        observation, self.info = self.env.reset(**options)
        return self.encoded(observation), self.info

    def step(self, action: Any) -> tuple[Any, ...]:
        observation, *outcome, self.info = self.env.step(action)
        return self.encoded(observation), *outcome, self.info

    def encoded(self, observation: Any) -> Any:
        numbers, inputs = observation.ravel(), np.zeros(self.observation_space.shape, np.float32)
        inputs[: len(numbers)] = numbers / self.highs
        inputs[self.starts + numbers] = 1
        return inputs

    def action_masks(self) -> Any:
        return self.info["action_mask"]


def ppo(name: str, seed: int) -> Curve:
    """PPO learns in rounds of 2,048 steps, so each check comes up to a round late."""
    import torch  # Loaded here, so that the other runs start quickly.
    from sb3_contrib import MaskablePPO
    from sb3_contrib.common.maskable.evaluation import evaluate_policy
    from stable_baselines3 import PPO
    from stable_baselines3.common.vec_env import DummyVecEnv, VecNormalize

    torch.set_num_threads(1)
    task, curve, seconds = TASKS[name](), [], 0.0
    masked = task.allows is not None
    envs, second = (DummyVecEnv([lambda: NetworkInputs(task)] * ENVS) for _ in range(2))
    model = (MaskablePPO if masked else PPO)(
        "MlpPolicy", VecNormalize(envs, norm_obs=False), seed=seed * ENVS, device="cpu", **SETTINGS
    )
    for steps, episodes in episodes_at_checks(name).items():
        began = time.process_time()
        model.learn(steps - model.num_timesteps, reset_num_timesteps=False)
        seconds += time.process_time() - began
        second.seed(1000 + seed * ENVS)
        mean, _ = evaluate_policy(model, second, episodes, warn=False, use_masking=masked)
        curve.append((steps, seconds, float(mean)))
    return curve


def fixed_policy(choose: Callable[..., int], name: str, seed: int) -> Curve:
    """Play `choose(task, state, rng)`, which learns nothing."""
    task, rng, total = TASKS[name](), np.random.default_rng(seed), 0.0
    env: Any = task.env()
    env.reset(seed=1000 + seed)
    for _ in range(EPISODES[name]):
        ended = [False]
        while not any(ended):
            _, reward, *ended, _ = env.step(choose(task, env.unwrapped.state, rng))
            total += reward
        env.reset()
    return [(FINAL, 0.0, total / EPISODES[name])]


def any_legal(task: LargeTask, state: Any, rng: np.random.Generator) -> int:
    legal = [a for a in range(task.actions) if task.allows is None or task.allows(state, a)]
    return legal[rng.integers(len(legal))]


AGENTS = {
    "random": partial(fixed_policy, any_legal),
    "rule": partial(fixed_policy, lambda task, state, rng: task.thumb(state, rng)),
    "ppo": ppo,
    "sarsa": sarsa,
}


def near(value: float, target: float) -> bool:
    """Return whether `value` is above `target` or within 5% of it. A NaN never is."""
    return value >= target - 0.05 * abs(target)


def solves(results: Results, agent: str, name: str, steps: int) -> bool:
    bars = (results.median(rival, name, FINAL) for rival in ("rule", "ppo"))
    return all(near(results.median(agent, name, steps), bar) for bar in bars)


def arrival(results: Results, agent: str, name: str) -> tuple[float, float]:
    """Return the steps and seconds at which the median curve first nears PPO's final return."""
    target = results.median("ppo", name, FINAL)
    for steps, seconds, mean in np.median(results.curves(agent, name), axis=0):
        if near(mean, target):
            return steps, seconds
    return math.inf, math.inf


def print_returns(results: Results, names: list[str]) -> None:
    columns = {
        "Random": ("random", FINAL), "Rule": ("rule", FINAL),
        "PPO, 100k": ("ppo", EARLY), "PPO, 1M": ("ppo", FINAL),
        "`Sarsa`, 100k": ("sarsa", EARLY), "`Sarsa`, 1M": ("sarsa", FINAL),
    }  # fmt: skip
    heading("Median greedy return", "Task", *columns, "PPO's seeds", "`Sarsa`'s seeds")
    for name in names:
        medians = (figure(results.median(agent, name, steps)) for agent, steps in columns.values())
        row(name, *medians, *(len(results.curves(agent, name)) for agent in ("ppo", "sarsa")))
    counts = []
    for agent, steps in columns.values():
        judged = [n for n in names if all(results.curves(a, n) for a in (agent, "rule", "ppo"))]
        counts.append(f"{sum(solves(results, agent, n, steps) for n in judged)} of {len(judged)}")
    row("Solved: within 5% of the better of the rule and PPO", *counts, "", "")


def print_times(results: Results, names: list[str]) -> None:
    title = "Processor time to come within 5% of PPO's final return"
    heading(title, "Task", "PPO", "`Sarsa`", "Sooner", "PPO solves it")
    ratios = []
    for name in names:
        if all(results.curves(agent, name) for agent in ("rule", "ppo", "sarsa")):
            theirs, ours = (arrival(results, agent, name) for agent in ("ppo", "sarsa"))
            ratio, solved = theirs[1] / ours[1], solves(results, "ppo", name, FINAL)
            ratios += [ratio] * solved
            cells = (
                f"{figure(seconds)} s, {steps:,.0f} steps" if seconds < math.inf else "never"
                for steps, seconds in (theirs, ours)
            )
            row(name, *cells, f"{figure(ratio)} x", "yes" if solved else "no")
    if ratios:
        median = figure(float(np.median(ratios)))
        row(f"Median of the {len(ratios)} that PPO solves", "", "", f"{median} x", "")


def main(arguments: Sequence[str] = ()) -> None:
    results, names = run_chosen(arguments, __doc__, AGENTS, TASKS)
    print_returns(results, names)
    print_times(results, names)


if __name__ == "__main__":
    main(sys.argv[1:])
