"""Train an agent, and show and score its greedy policy."""

import argparse
import sys
import time
from pathlib import Path
from typing import Any

import gymnasium as gym

from sarsa_gym.agents.agent import Agent, load
from sarsa_gym.agents.registry import ALGORITHMS, algorithm_named
from sarsa_gym.cli import arguments, output
from sarsa_gym.cli.arguments import SETTINGS
from sarsa_gym.cli.config import AGENT_KEYS, placing_keys, read_config
from sarsa_gym.cli.recipe import Recipe
from sarsa_gym.cli.report import Report
from sarsa_gym.core import checks
from sarsa_gym.core.files import check_writable
from sarsa_gym.display import sketch
from sarsa_gym.display.text import printable
from sarsa_gym.envs.pacing import fastest
from sarsa_gym.evaluation.sampled import evaluate
from sarsa_gym.models.layouts import GridLayout
from sarsa_gym.running.budget import Budget

EXAMPLE = """examples:
  sarsa-gym train FrozenLake-v1
  sarsa-gym train CliffWalking-v1 --episodes 500 --alpha 0.5 --epsilon 0.1 --save cliff.npz
  sarsa-gym train SarsaGrid-v0 --env-arg size=8 --epsilon 'linear(start=1, end=0.05, over=500)'"""
_DEFAULT_STEPS = 1_000_000
_TINY_TABLE, _TINY_TABLE_STEPS = 50, 100_000  # So few values need less than the default.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    add = parser.add_argument
    arguments.add_env(parser, "the one in --config or --resume")
    add("--episodes", type=arguments.value, metavar="N", help="train for this many episodes")
    add(
        "--steps",
        type=arguments.value,
        metavar="N",
        help=f"or steps (default: {_DEFAULT_STEPS:,}; fewer if the table is tiny)",
    )
    arguments.add_playing(parser)
    add(
        "--config",
        metavar="FILE.toml",
        help="read the task, budget and settings; flags win over it",
    )
    add("--save", metavar="FILE.npz", help="save the agent, also after Ctrl-C")
    add("--resume", metavar="FILE.npz", help="carry on from a saved agent")
    add("--plot", metavar="FILE", help="draw the learning curve and the values")
    add(
        "--eval-episodes",
        type=arguments.value,
        default=100,
        metavar="N",
        help="greedy episodes at the end (default: 100)",
    )
    add(
        "--compile",
        action=argparse.BooleanOptionalAction,
        help="default: when it is exact and gains time",
    )
    group = parser.add_argument_group("agent settings")
    group.add_argument("--algorithm", help=f"{', '.join(ALGORITHMS)} (default: sarsa)")
    for name, field in SETTINGS.items():
        flag, about = f"--{name.replace('_', '-')}", field.metadata.get("doc", "")
        if isinstance(field.default, bool):
            group.add_argument(flag, action=argparse.BooleanOptionalAction, help=about)
            continue
        default = (
            f" (default: {field.default})" if isinstance(field.default, int | float | str) else ""
        )
        group.add_argument(flag, type=arguments.setting_value, metavar="X", help=about + default)


def run(options: argparse.Namespace) -> None:
    """Train, save and report."""
    config = read_config(options.config) if options.config else {}
    given = _merged(config, options)
    eval_episodes = checks.integer("--eval-episodes", options.eval_episodes)
    output.check_plot(options.plot)
    if options.save:
        check_writable(options.save)
    agent = load(options.resume) if options.resume else None
    remembered = Recipe.remembered_by(agent, options.env or config.get("env")) if agent else {}
    task = Recipe.of(options, remembered | config)
    with placing_keys(options.config, config):
        env = task.make_for(agent) if agent else task.make()
    agent = _resumed(agent, given) if agent else _new(env, given)
    task.remember(agent, env)
    amount = {name: given.get(name) for name in ("episodes", "steps")}
    if amount == {"episodes": None, "steps": None}:
        tiny = 0 < agent.q.size <= _TINY_TABLE
        amount["steps"] = _TINY_TABLE_STEPS if tiny else _DEFAULT_STEPS
    budget = Budget.checked(amount["episodes"], amount["steps"], task.max_episode_steps)
    settings = agent.settings.to_data()
    chosen, not_compiled = fastest(env, budget, options.compile)
    agent.env = chosen

    began = time.perf_counter()
    _learn(agent, options.save, **amount, **task.playing, progress=sys.stderr.isatty())
    seconds = time.perf_counter() - began
    played = evaluate(
        agent, chosen, episodes=eval_episodes, seed=agent.seed % 2**63, **task.playing
    )
    report = Report.of(agent, chosen, played, task.max_episode_steps)
    history = agent.history
    facts = {
        "env": task.env, "algorithm": agent.algorithm, "settings": settings, "seed": agent.seed,
        "episodes": len(history), "steps": int(history.lengths.sum()), "total_steps": agent.steps,
        "path": "plain" if not_compiled else "compiled", "seconds": seconds, "saved": options.save,
    }  # fmt: skip
    if options.json:
        output.print_json(facts | report.data())
    else:
        print(_heading(facts, not_compiled), report.text(), sep="\n\n")
    if options.plot:
        _plot(options.plot, report)
    env.close()


def _merged(config: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    keys = (*AGENT_KEYS, "episodes", "steps", "seed")
    flags = {key: value for key in keys if (value := getattr(options, key)) is not None}
    return arguments.overriding({key: config[key] for key in keys if key in config}, flags)


def _new(env: gym.Env[Any, Any], given: dict[str, Any]) -> Agent:
    settings = {name: given[name] for name in SETTINGS if name in given}
    return algorithm_named(given.get("algorithm", "sarsa"))(env, seed=given.get("seed"), **settings)


def _resumed(agent: Agent, given: dict[str, Any]) -> Agent:
    saved = {"algorithm": agent.algorithm, "seed": agent.seed, **agent.settings.to_data()}
    asked = given | agent.make_settings(**{k: given[k] for k in SETTINGS if k in given}).to_data()
    asked["algorithm"] = algorithm_named(given.get("algorithm", agent.algorithm)).algorithm
    for name in saved.keys() & given.keys():
        if repr(asked[name]) != repr(saved[name]):
            raise ValueError(
                f"the saved agent has {name} = {saved[name]}, which "
                f"--resume keeps; leave {name} out"
            )
    return agent


def _learn(agent: Agent, path: str | None, **how: Any) -> None:
    before = agent.steps
    try:
        agent.learn(**how)
    except KeyboardInterrupt:
        if not path or agent.steps == before:
            raise
        agent.save(path)
        raise KeyboardInterrupt(
            f"saved {path} after {agent.steps:,} steps; --resume carries on"
        ) from None
    except Exception as error:
        # A failed run is worth keeping, but not in place of a good one.
        if not path or agent.steps == before or Path(path).exists():
            raise
        agent.save(path)
        raise RuntimeError(f"{error} (the agent so far is saved in {path})") from error
    if path:
        agent.save(path)


def _heading(facts: dict[str, Any], not_compiled: str | None) -> str:
    lines = [
        "Trained {algorithm} on {env} with seed {seed}: {episodes:,} episodes, "
        "{steps:,} steps, {seconds:.2f} s".format(**facts),
        f"Path: plain reset/step ({not_compiled})" if not_compiled else "Path: compiled",
        *([f"Saved: {facts['saved']}"] if facts["saved"] else []),
    ]
    return "\n".join(map(printable, lines))


def _plot(path: str, report: Report) -> None:
    from sarsa_gym import plots

    mdp = report.judge.mdp if report.judge else None
    is_grid = mdp is not None and isinstance(mdp.layout, GridLayout)
    drawable = mdp is not None and (is_grid or mdp.n_states <= sketch.MAX_NODES)
    with output.picture(path, 1 + drawable) as axes:
        optimum = report.score.optimal_return if report.score else None
        plots.learning_curves(report.agent.history, axes[0], optimum=optimum)
        if mdp and drawable:
            (plots.grid if is_grid else plots.graph)(report.agent, mdp, axes[1])
