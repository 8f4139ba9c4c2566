"""Train an agent, and show and score its greedy policy."""

import argparse
import copy
import sys
import time
from contextlib import nullcontext, suppress
from functools import partial
from pathlib import Path
from typing import Any

import gymnasium as gym

from sarsa_gym.algorithms import Agent, load
from sarsa_gym.cli import arguments, learner, output
from sarsa_gym.cli.config import AGENT_KEYS, placing_keys, read_config
from sarsa_gym.cli.env_spec import EnvSpec
from sarsa_gym.cli.log_report import LogReport
from sarsa_gym.cli.report import Report
from sarsa_gym.envs.pacing import fastest
from sarsa_gym.experiments.evaluation.sampled import best_ending
from sarsa_gym.logs.reader import read
from sarsa_gym.mdp.layouts import GraphLayout
from sarsa_gym.runner import compiled_player
from sarsa_gym.runner.budget import Budget
from sarsa_gym.runner.narration import Update
from sarsa_gym.util import checks, examples
from sarsa_gym.util.arrays import plain
from sarsa_gym.util.files import check_writable
from sarsa_gym.util.wrappers import time_limit
from sarsa_gym.values.features.base import FeatureSettings
from sarsa_gym.values.linear import LinearFunction
from sarsa_gym.viz.names import Names
from sarsa_gym.viz.text import count, printable, rounded

EXAMPLE = """examples:
  sarsa-gym train Taxi-v4
  sarsa-gym train maze.txt --save maze.npz --policy maze-policy.csv
  sarsa-gym train SarsaGrid-v0 --env-arg size=8 --epsilon "linear(start=1, end=0.05, over=500)"
  sarsa-gym train --config grid-classic --show-updates 5
  sarsa-gym train --log commute-log.csv"""
_LONGEST_SILENCE = 100_000  # Steps to wait for an update to show.


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    add, value = parser.add_argument, arguments.value
    arguments.add_env(parser, "the one in --config or --resume")
    add("--episodes", type=value, metavar="N", help="train for this many episodes")
    add(
        "--steps",
        type=value,
        metavar="N",
        help=f"or steps (default: {learner.USUAL_STEPS:,}, or {learner.FEWER_STEPS:,} for the "
        "planner, float observations or a tiny table)",
    )
    add(
        "--log",
        type=arguments.file_or_example(examples.LOGS),
        metavar="FILE.csv",
        help="or learn from these recorded steps; with ENV, the agent is scored on that",
    )
    add(
        "--ends",
        type=lambda text: text if text in ("last", "never") else text.split(","),
        metavar="HOW",
        help="if the log does not say where episodes end: last, never, or states such as won,lost",
    )
    arguments.add_playing(parser)
    add(
        "--config",
        type=arguments.file_or_example(examples.CONFIGS),
        metavar="FILE.toml",
        help="read the task, budget and settings; flags win over it",
    )
    add("--save", metavar="FILE.npz", help="save the agent, also after Ctrl-C")
    add("--resume", metavar="FILE.npz", help="carry on from a saved agent; only --save writes")
    add("--plot", metavar="FILE", help="draw the learning curve and the values")
    add("--show-updates", type=value, metavar="N", help="print the first N updates of Q")
    arguments.add_report(parser, "--eval-episodes")
    add(
        "--compile",
        action=argparse.BooleanOptionalAction,
        help="default: when it is exact and gains time",
    )
    learner.add_settings(parser)


def run(options: argparse.Namespace) -> None:
    """Train, save and report."""
    with compiled_player.forced(False) if options.compile is False else nullcontext():
        _run(options)


def _run(options: argparse.Namespace) -> None:
    config = read_config(options.config) if options.config else {}
    given = _merged(config, options)
    _check(options)
    log = read(options.log, dict(options.columns), options.ends) if options.log else None
    agent = load(options.resume) if options.resume else None
    remembered = EnvSpec.remembered_by(agent, options.env or config.get("env")) if agent else {}
    task, env = None, None
    if not log or options.env or "env" in remembered | config:
        task = EnvSpec.of(options, remembered | config)
        with placing_keys(options.config, config):
            env = task.make_for(agent) if agent else task.make()
    agent = learner.resumed(agent, given) if agent else learner.new(env, log, given)
    output.check_policy(options.policy, agent, has_env=env is not None)
    how = {name: given.get(name) for name in ("episodes", "steps")}
    if log or how == {"episodes": None, "steps": None}:
        how = {"episodes": None, "steps": learner.usual_steps(agent)}
    not_compiled: str | None = "it learns from a log"
    if task and env:
        task.remember(agent, env)
        budget = Budget.checked(how["episodes"], how["steps"], task.max_episode_steps)
        agent.env, not_compiled = fastest(env, budget, options.compile)
        how |= task.playing
    updates = _first_updates(agent, task, options.show_updates, how) if task else []

    began, before = time.perf_counter(), (agent.episodes, agent.steps)
    if log:
        agent.learn_from(log)
        agent.notes["log"] = Path(options.log).name
    else:
        agent.notes.pop("log", None)
        _learn(agent, options.save, **how, progress=sys.stderr.isatty())
    seconds = time.perf_counter() - began
    if options.save:
        _save(agent, options.save)
    report = Report(agent)
    if task and isinstance(agent.env, gym.Env):
        report = Report.of(agent, agent.env, task, options.eval_episodes, agent.seed % 2**63)
    facts = {
        "env": task and task.env, "log": options.log, "algorithm": agent.algorithm,
        "settings": agent.settings.to_data(), "seed": agent.seed,
        "episodes": agent.episodes - before[0], "steps": agent.steps - before[1],
        "total_steps": agent.steps, "path": "plain" if not_compiled else "compiled",
        "seconds": seconds, "saved": options.save,
    }  # fmt: skip
    facts |= {"episodes": int(log.first.sum()), "steps": len(log)} if log else {}
    limit = task.max_episode_steps if task else options.max_episode_steps
    judged = [LogReport.of(agent, log, limit or (time_limit(env) if env else None))] if log else []
    facts |= judged[0].data() if judged else {}
    if options.policy:
        report.policy.to_csv(options.policy)
    if options.json:
        shown = {"updates": [update._asdict() for update in updates]} if updates else {}
        output.print_json(facts | report.data() | shown)
    else:
        heading = _heading(facts, agent, not_compiled)
        told = [f"The first updates:\n{_told(updates, Names.of(env))}"] if updates else []
        print(heading, *told, report.text(), *(each.text() for each in judged), sep="\n\n")
    if options.plot:
        _plot(options.plot, report)
    if env:
        env.close()


def _check(options: argparse.Namespace) -> None:
    """Refuse what would otherwise fail only after the training."""
    for name in ("episodes", "steps", "show_updates", "plot") if options.log else ():
        if getattr(options, name) is not None:
            flag = f"--{name.replace('_', '-')}"
            raise ValueError(f"--log learns from its rows, and plays none; leave {flag} out")
    if options.ends and not options.log:
        raise ValueError("--ends is for a log; give --log, or leave it out")
    if options.eval_episodes != "auto":
        checks.integer("--eval-episodes", options.eval_episodes)
    if options.show_updates is not None:
        checks.integer("--show-updates", options.show_updates)
    output.check_plot(options.plot)
    if options.save:
        check_writable(options.save)
    output.check_apart([options.env, options.log, options.config], [options.policy, options.save])
    output.check_apart([options.resume], [options.policy])


def _merged(config: dict[str, Any], options: argparse.Namespace) -> dict[str, Any]:
    keys = (*AGENT_KEYS, "episodes", "steps", "seed")
    typed = {key: getattr(options, learner.flag_of(key)) for key in keys}
    flags = {key: value for key, value in typed.items() if value is not None}
    return arguments.overriding({key: config[key] for key in keys if key in config}, flags)


class _EnoughError(Exception):
    """Stops the copy once it has shown enough updates."""


def _first_updates(
    agent: Agent, task: EnvSpec, wanted: int | None, how: dict[str, Any]
) -> list[Update]:
    """Learn on a copy, which makes the same updates, so that the real run keeps its speed."""
    if wanted is None:
        return []
    updates, twin = list[Update](), copy.copy(agent)

    def note(update: Update) -> None:
        updates.append(update)
        if len(updates) == wanted:
            raise _EnoughError

    with task.make() as twin.env, suppress(_EnoughError):
        stop: dict[str, Any] = {"callback_steps": wanted + _LONGEST_SILENCE}
        twin.learn(**how, **stop, on_update=note, callback=lambda *_: False)
    return updates


def _told(updates: list[Update], names: Names) -> str:
    def named(state: Any, action: Any) -> tuple[Any, Any]:
        name = (
            names.state(state) if isinstance(names.layout, GraphLayout) else rounded(plain(state))
        )
        return name, None if action is None else names.action(state, action)

    lines = (
        Update(*named(*u[:2]), u.reward, *named(*u[3:5]), u.target, u.old, u.new) for u in updates
    )
    return "\n".join(map(str, lines))


def _learn(agent: Agent, path: str | None, **how: Any) -> None:
    before = agent.steps
    try:
        agent.learn(**how)
    except KeyboardInterrupt:
        if not path or agent.steps == before:
            raise
        _save(agent, path)
        raise KeyboardInterrupt(
            f"saved {path} after {agent.steps:,} steps; --resume carries on"
        ) from None
    except Exception as error:
        # A failed run is worth keeping, but not in place of a good one.
        if not path or agent.steps == before or Path(path).exists():
            raise
        _save(agent, path)
        raise RuntimeError(f"{error} (the agent so far is saved in {path})") from error


def _save(agent: Agent, path: str) -> None:
    agent.notes["best_ending"] = best_ending(agent)
    agent.save(path)


def _heading(facts: dict[str, Any], agent: Agent, not_compiled: str | None) -> str:
    source = examples.short(facts["log"] or facts["env"])
    lines = [
        f"Trained {agent.algorithm} on {source} with seed {agent.seed}",
        f"{count(facts['episodes'], 'episode')} and {count(facts['steps'], 'step')} "
        f"in {facts['seconds']:.2f} s{', as compiled code' * (not not_compiled)}",
    ]
    if not_compiled and not facts["log"]:
        lines.append(f"The env ran in Python ({not_compiled.removeprefix('cannot compile: ')}).")
    if isinstance(values := agent.values, LinearFunction):
        kind = agent.settings.features
        assert isinstance(kind, FeatureSettings)
        lines.append(f"It uses {kind.summary(values.features)} in place of a table.")
    if facts["saved"]:
        lines.append(f"Saved: {facts['saved']}")
    return "\n".join(map(printable, lines))


def _plot(path: str, report: Report) -> None:
    from sarsa_gym import plots

    score, history = report.score, report.agent.history
    per_step = history.never_ended
    optimum = (score.optimal_reward_rate if per_step else score.optimal_return) if score else None
    curve = partial(plots.learning_curves, history, optimum=optimum)
    output.plot_values(path, report.agent, report.env, curve)
