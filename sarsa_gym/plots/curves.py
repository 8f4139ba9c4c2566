"""Returns over time, and against a setting."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from sarsa_gym.core import checks
from sarsa_gym.core.protocol import Floats
from sarsa_gym.plots import style
from sarsa_gym.running.history import History
from sarsa_gym.studies.results import Outcome, StudyResult

_MOST_POINTS = 1_000


def learning_curves(
    result: StudyResult | History, ax: Axes | None = None, *, optimum: float | None = None
) -> Axes:
    """Draw a study's curves with their 95% bands, or one run's returns.

    A dotted line marks `optimum`, which a study with `exact=True` knows by itself. Long curves are
    averaged over runs of neighbouring episodes.
    """
    ax, entries = style.axes(ax), []
    if isinstance(result, History):
        width = math.ceil(len(result) / 200) or 1
        episodes = np.arange(1.0, len(result) + 1)
        (drawn,) = ax.plot(
            _means(episodes, width),
            _means(result.returns, width),
            **style.line(0, marked=len(result) < 10),
        )
        entries.append(
            (drawn, "while learning" + (f", mean of {width:,} episodes" if width > 1 else ""))
        )
        ax.set(xlabel="Episode", ylabel="Return")
    else:
        optimum = result.optimum if optimum is None else optimum
        for number, (label, outcome) in enumerate(result.items()):
            curve, look = outcome.curve, style.line(number, marked=len(outcome.curve.x) < 10)
            width = math.ceil(len(curve.x) / _MOST_POINTS)
            x, mean, low, high = (
                _means(part, width) for part in (curve.x, curve.mean, curve.low, curve.high)
            )
            ax.fill_between(x, low, high, color=look["color"], alpha=0.2, linewidth=0)
            entries.append((ax.plot(x, mean, **look)[0], str(label)))
        ax.set(xlabel=result.unit.capitalize(), ylabel="Return per episode (mean and 95% interval)")
    if optimum is not None and math.isfinite(optimum):
        entries.append(
            (ax.axhline(optimum, color="#555555", linestyle=":"), f"optimum, {optimum:.4g}")
        )
    _skip_early_outliers(ax)
    ax.grid(alpha=0.3)
    style.legend(ax, entries)
    return ax


def sweep(result: StudyResult, setting: str | None = None, ax: Axes | None = None) -> Axes:
    """Draw each run's mean return against a swept setting, by default the first numeric one."""
    swept = list(dict.fromkeys(name for outcome in result.values() for name in outcome.arm.swept))
    if not swept:
        raise ValueError("this study sweeps nothing; give a setting a list of values")
    pairs = (pair for outcome in result.values() for pair in outcome.arm.swept.items())
    setting = setting or next(
        (name for name, value in pairs if not isinstance(value, str)), swept[0]
    )
    checks.choice("swept setting", setting, swept)
    lines: dict[str, list[Outcome]] = {}
    for outcome in result.values():
        others = [
            f"{name}={outcome.arm.shown(name)}" for name in outcome.arm.swept if name != setting
        ]
        lines.setdefault(" ".join([str(outcome.arm.group), *others]), []).append(outcome)
    ax, entries = style.axes(ax), []
    for number, (label, outcomes) in enumerate(lines.items()):
        if setting not in outcomes[0].arm.swept:
            entries.append((ax.axhline(outcomes[0].estimate.mean, **style.line(number)), label))
            continue
        x: list[Any] = [outcome.arm.swept[setting] for outcome in outcomes]
        if all(isinstance(value, int | float | np.number) for value in x):
            x, outcomes = sorted(x), sorted(outcomes, key=lambda o: o.arm.swept[setting])
        else:
            x = [
                style.literal(outcome.arm.shown(setting))["text"].replace("$", r"\$")
                for outcome in outcomes
            ]
        mean, low, high = np.array([outcome.estimate for outcome in outcomes]).T
        drawn = ax.errorbar(
            x, mean, (mean - low, high - mean), capsize=2, **style.line(number, marked=True)
        )
        entries.append((drawn.lines[0], label))
    ax.set(xlabel=setting, ylabel="Return per episode (mean and 95% interval)")
    means = [[outcome.estimate.mean for outcome in outcomes] for outcomes in lines.values()]
    # At least the better half of every line stays in view.
    lowest = min(np.quantile(np.concatenate(means), 0.1, method="higher"), *map(np.median, means))
    _raise_floor(ax, float(lowest), max(map(max, means)))
    ax.grid(alpha=0.3)
    style.legend(ax, entries)
    return ax


def _means(values: Any, width: int) -> Floats:
    firsts = np.arange(0, len(values) - width + 1, width)  # The last window takes the remainder.
    return np.asarray(np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values)))


def _skip_early_outliers(ax: Axes) -> None:
    curves = [np.asarray(line.get_ydata(), float) for line in ax.get_lines()]
    if (settled := np.concatenate([y[len(y) // 10 :] for y in curves])).size:
        _raise_floor(ax, settled.min(), settled.max())


def _raise_floor(ax: Axes, low: float, high: float) -> None:
    """A few very bad returns would flatten all the rest, so they may run off the bottom."""
    span = high - low
    if span > 0 and ax.get_ylim()[0] < low - 3 * span:
        ax.set_ylim(low - span, max(high, ax.dataLim.y1) + 0.15 * span)
