"""Compare agents over many seeds, as a TOML file describes."""

import argparse
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

from sarsa_gym.cli import arguments, output
from sarsa_gym.cli.config import AGENT_KEYS, STUDY_KEYS, placing_keys, read_config
from sarsa_gym.util import checks, examples
from sarsa_gym.util.files import Json, check_writable

if TYPE_CHECKING:
    from sarsa_gym.experiments.studies.results import Shown

_FLAGS = ("runs", "seed", "exact", "optimal", "evaluate", "checkpoints", "chart", "show")
_CHARTS = ("sweep", "curves")
EXAMPLE = """example:
  sarsa-gym study example-6.6 --runs 100 --output results/

In the file, each [agents.LABEL] table is an agent, and a list of values is a sweep."""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """Declare the flags."""
    add, value = parser.add_argument, arguments.value
    add(
        "file",
        type=arguments.file_or_example(examples.CONFIGS),
        metavar="FILE.toml",
        help="the study",
    )
    arguments.add_spellings(parser)
    add("--runs", type=value, metavar="N", help="in place of the file's number of runs")
    add("--seed", type=value, help="in place of the file's seed")
    add("--workers", type=value, metavar="N", help="cores to use (default: all)")
    add("--exact", action="store_true", default=None, help="also score each final policy exactly")
    add("--optimal", action="store_true", default=None, help="also count optimal actions")
    add("--evaluate", type=value, metavar="EPISODES", help="also play each final greedy policy")
    add("--checkpoints", type=value, metavar="K", help="score K times in a run (default: 1)")
    add(
        "--output", metavar="FOLDER", help="keep finished work here, to resume, and write CSV files"
    )
    add("--plot", metavar="FILE", help="draw the sweep or, with none, the learning curves")
    add("--chart", metavar="KIND", help="what --plot draws: sweep or curves")
    add("--show", metavar="WHAT", help="returns, lengths, greedy, exact, error or optimal")


def run(options: argparse.Namespace) -> None:
    """Run the study and print its summary."""
    from sarsa_gym.experiments.studies import study

    config = read_config(options.file, STUDY_KEYS)
    config |= {k: v for k in _FLAGS if (v := getattr(options, k)) is not None}
    if spellings := arguments.env_arguments(options):
        config["env_args"] = config.get("env_args", {}) | spellings
    for key, example in ("env", '"CliffWalking-v1"'), ("runs", 100):
        if key not in config:
            raise ValueError(
                f"{options.file} has no {key}; add a line such as {key} = "
                f"{example} above any [table]"
            )
    shared = {key: config.pop(key) for key in AGENT_KEYS if key in config}
    name = shared.get("algorithm", "sarsa")
    own = config.pop("agents", None) or {name if isinstance(name, str) else "agent": {}}
    agents = {label: arguments.overriding(shared, settings) for label, settings in own.items()}
    chart, panels = _picture_plan(config, agents)
    if options.output:
        Path(options.output).mkdir(parents=True, exist_ok=True)
        check_writable(Path(options.output, "summary.csv"))
    output.check_plot(options.plot)
    arguments.look_here_for(config["env"])

    began = time.perf_counter()
    try:
        with placing_keys(options.file, config):
            result = study(
                agents=agents,
                workers=options.workers,
                output=options.output,
                progress=sys.stderr.isatty(),
                **config,
            )
    except KeyboardInterrupt:
        raise KeyboardInterrupt("the same command resumes it" if options.output else "") from None
    seconds = time.perf_counter() - began
    panels = panels or ([result.shown, "greedy"] if "evaluate" in config else [result.shown])
    if panels[0] not in ("greedy", "exact"):  # Those have columns of their own.
        result = result.showing(panels[0])
    has = {"summary": True, "curves": True, "runs": True, "lengths": not result.per_step}
    has |= {"greedy": "evaluate" in config, "exact": result.optimum is not None}
    first = next(iter(result.values()))
    has |= {"error": first.errors is not None, "optimal": first.optimal_shares is not None}
    for table in filter(has.get, has) if options.output else ():
        result.to_csv(Path(options.output, f"{table}.csv"), table)
    steps = sum(int(outcome.steps.sum()) for outcome in result.values())
    path = "compiled" if result.compiled else "plain"
    if options.json:
        facts = {"env": config["env"], "path": path, "steps": steps, "seconds": seconds}
        facts["measure"] = result.measure(result.shown)
        output.print_json({**facts, "optimum": result.optimum, "summary": result.summary()})
    else:
        rate = " a step" * (result.measure("exact") == "reward per step")
        optimum = "" if result.optimum is None else f"The optimum is {result.optimum:.6g}{rate}. "
        how = "compiled" if result.compiled else "in plain Python"
        print(f"{result}\n\n{optimum}{steps:,} steps in {seconds:.1f} s, {how}.")
    if options.plot:
        from sarsa_gym import plots

        with output.picture(options.plot, len(panels)) as axes:
            for show, ax in zip(panels, axes, strict=True):
                (plots.sweep if chart == "sweep" else plots.learning_curves)(
                    result, ax=ax, show=show
                )


def _picture_plan(config: dict[str, Json], agents: dict[str, Json]) -> tuple[str, list["Shown"]]:
    """Take the picture's keys out of `config`, and check them before the work is done."""
    from sarsa_gym.experiments.studies.configurations import expand
    from sarsa_gym.experiments.studies.results import SHOWN

    swept = any(each.swept for each in expand(agents).values())
    checks.choice("chart", chart := config.pop("chart", "sweep" if swept else "curves"), _CHARTS)
    if chart == "sweep" and not swept:
        raise ValueError("the chart is a sweep, but nothing is swept; give a setting a list")
    if (show := config.pop("show", None)) is None:
        return chart, []
    checks.choice("show", show, SHOWN)
    needs = {"greedy": "evaluate", "exact": "exact", "error": "exact", "optimal": "optimal"}
    if (needed := needs.get(show)) and not config.get(needed):
        raise ValueError(
            f"to show {show}{' returns' * (show in ('greedy', 'exact'))}, set {needed} as well"
        )
    return chart, [show]
