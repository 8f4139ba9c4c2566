"""Returns over time, for a study or for single runs."""

import math
import reprlib
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import ArrayLike

from sarsa_gym.agent.agent import Agent
from sarsa_gym.experiments.evaluation import intervals
from sarsa_gym.experiments.studies.results import SHOWN, Outcome, Shown, StudyResult
from sarsa_gym.plots import style
from sarsa_gym.runner.history import History
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Floats

Run: TypeAlias = History | Agent | Outcome | ArrayLike
_STUDY_POINTS, _RUN_POINTS = 1_000, 200  # One run is noisier than a mean of many.


def learning_curves(
    result: StudyResult | Run | Sequence[Run] | Mapping[str, Run],
    ax: Axes | None = None,
    *,
    optimum: float | None = None,
    labels: Collection[str] | None = None,
    smooth: int | None = None,
    show: Shown | None = None,
    log: bool | None = None,
) -> Axes:
    """Draw a study's curves with their 95% bands, or the returns of single runs.

    A history's exploring episodes are left out. To see them too, give its `returns`.

    Args:
        result: A study, a history, an array of returns, or a list or a dict of the last two.
        ax: Where to draw.
        optimum: Marked by a dotted line. A study with `exact=True` knows it by itself.
        labels: Which curves to draw, by default all.
        smooth: The points in a moving average, or 1 for none. By default, only long curves
            are averaged.
        show: "returns", episode "lengths", a study's "greedy" or "exact" returns, its "error",
            or its share of "optimal" actions. By default, it is what a study's table shows.
        log: Whether the y axis is logarithmic. By default it is if early figures dwarf later ones.
    """
    show = show or (result.shown if isinstance(result, StudyResult) else "returns")
    checks.choice("kind of figure", show, SHOWN)
    log = None if log is None else checks.flag("log", log)
    smooth = None if smooth is None else checks.integer("smooth", smooth)
    optimum = known_optimum(result, show) if optimum is None else optimum
    runs = style.chosen(_labelled(result), labels)
    runs = {label: run.history if isinstance(run, Agent) else run for label, run in runs.items()}
    endless = {k: run for k, run in runs.items() if isinstance(run, History) and run.never_ended}
    per_step = show == "returns" and len(endless) == len(runs)
    series = {k: _rates(endless[k]) if per_step else _series(run, show) for k, run in runs.items()}
    ax, entries, widths = style.axes(ax), [], set()
    for number, (label, parts) in enumerate(series.items()):
        most = _RUN_POINTS if len(parts) == 2 else _STUDY_POINTS
        widths.add(width := min(smooth or math.ceil(len(parts[0]) / most), len(parts[0])))
        x, mean, *band = (_averaged(part, width, moving=bool(smooth)) for part in parts)
        look = style.line(number, marked=len(x) < (30 if show in ("greedy", "exact") else 10))
        if band:
            ax.fill_between(x, band[0], band[1], color=look["color"], alpha=0.2, linewidth=0)
        run = runs[label]
        scores = run.curve_of(show).runs if isinstance(run, Outcome) else None
        note = "" if scores is None else loops_note(scores[:, -1], scores, " at the end")
        entries.append((ax.plot(x, mean, **look)[0], f"{label}{note}"))
    entries += style.optimum_line(ax, optimum)
    outcome = next((run for run in runs.values() if isinstance(run, Outcome)), None)
    unit = outcome.unit if outcome else "step" if per_step else "episode"
    points = (
        "episodes" if unit == "episode" and show in ("returns", "lengths", "optimal") else "points"
    )
    over = f"{max(widths):,}" if len(widths) == 1 else f"up to {max(widths):,}"
    note = f" (mean of {over} {points})" if max(widths) > 1 else ""
    measure = (
        "steps per episode" if show == "lengths" else "reward per step" if per_step else "return"
    )
    ax.set_xlabel(unit.capitalize() + note)
    ax.set_ylabel(axis_label(outcome, show) if outcome else measure.capitalize())
    if show == "optimal":
        ax.set_ylim(0, 1)
    if log or (log is None and show != "optimal"):
        _log_axis(ax, forced=bool(log))
    ax.grid(alpha=0.3)
    style.legend(ax, entries)
    return ax


def known_optimum(result: object, show: Shown) -> float | None:
    """Return a study's optimum, if it is in the unit that is drawn."""
    if isinstance(result, StudyResult) and result.measure(show) == result.measure("exact"):
        return result.optimum
    return None


def finite_estimate(scores: Floats) -> intervals.Estimate:
    """Return the estimate from the runs whose policy ends. One that loops would make it -inf."""
    finite = scores[np.isfinite(scores)]
    return intervals.estimate(finite) if len(finite) else intervals.Estimate(*[math.nan] * 3)


def loops_note(counted: Floats, drawn: Floats, when: str = "") -> str:
    """Say in a legend that a line leaves runs out, and how many."""
    if np.isfinite(drawn).all():
        return ""
    return f" (without runs that loop: {np.mean(~np.isfinite(counted)):.0%}{when})"


def axis_label(outcome: Outcome, show: Shown) -> str:
    """Say what a study's figures are."""
    policy = {"greedy": "greedy ", "exact": "exact greedy "}.get(show, "")
    return f"{policy}{outcome.measure(show)}\n(mean and 95% interval)".capitalize()


def _labelled(result: object) -> Mapping[str, object]:
    if isinstance(result, Mapping):
        return result
    if (isinstance(result, np.ndarray) and result.ndim == 2) or (
        isinstance(result, list | tuple) and result and not np.isscalar(result[0])
    ):
        return {_name(run, f"run {number}"): run for number, run in enumerate(result, 1)}
    return {_name(result, "while learning"): result}


def _name(run: object, otherwise: str) -> str:
    return run.configuration.label if isinstance(run, Outcome) else otherwise


def _series(run: object, show: Shown) -> Sequence[np.ndarray]:
    """Return x and y and, for a study, the two sides of the band."""
    if isinstance(run, Outcome):
        curve = run.curve_of(show)
        if curve.runs is not None and not np.isfinite(curve.mean).all():
            return curve.x, *np.array(list(map(finite_estimate, curve.runs.T))).T
        return curve.x, curve.mean, curve.low, curve.high
    if show not in ("returns", "lengths"):
        raise ValueError(f"only a study can show {show!r}")
    y = np.asarray(getattr(run, show) if isinstance(run, History) else run)
    if y.ndim != 1 or y.dtype.kind not in "biuf":
        raise TypeError(
            "curves take a study, a history, an array of returns, or a list or a dict of "
            f"histories; got {reprlib.repr(run)}"
        )
    if not y.size:
        raise ValueError("there are no episodes to draw; call learn first")
    if isinstance(run, History) and len(y) > 1 and run.truncated[-1]:
        y = y if run.lengths[-1] == run.lengths.max() else y[:-1]  # The budget cut it short.
    shown = np.flatnonzero(~run.exploring[: len(y)]) if isinstance(run, History) else np.arange(0)
    shown = shown if len(shown) > 1 else np.arange(len(y))
    return shown + 1, y[shown].astype(float)


def _rates(history: History) -> Sequence[Floats]:
    """Return steps, and the reward per step in the stretch before each."""
    steps, earned = np.array([(0, 0.0), *history.earned]).T
    return steps[1:], np.diff(earned) / np.diff(steps)


def _averaged(values: np.ndarray, width: int, *, moving: bool) -> Floats:
    if moving:
        stride = min(width, math.ceil(len(values) / _STUDY_POINTS))
        return np.asarray(sliding_window_view(values, width)[::-stride][::-1].mean(axis=1))
    firsts = np.arange(0, len(values) - width + 1, width)  # The last window takes the remainder.
    return np.asarray(np.add.reduceat(values, firsts) / np.diff(firsts, append=len(values)))


def _log_axis(ax: Axes, *, forced: bool) -> None:
    """Keep huge early figures from flattening all the rest. Around zero, the axis is linear."""
    curves = [np.asarray(line.get_ydata(), float) for line in ax.get_lines()]
    curves = [finite for y in curves if (finite := y[np.isfinite(y)]).size]
    settled = [np.median(abs(y[len(y) // 2 :])) for y in curves]
    drawn = np.concatenate([[], *curves])
    if not curves or drawn.min() == drawn.max():
        return
    if not (forced or 0 < 10 * max(settled) < abs(drawn).max()):
        return
    near_zero = 10 ** math.floor(math.log10(min(filter(None, settled), default=1)))
    crosses_zero = drawn.min() <= 0 <= drawn.max()
    near_zero *= 10 if crosses_zero else 1
    ax.set_yscale("symlog", linthresh=near_zero)
    steps = (1, 2, 5) if abs(drawn).max() < 2_000 * near_zero else (1,)
    ticks = np.outer(near_zero * 10.0 ** np.arange(20), steps).ravel()
    inner = [-near_zero / 2, 0, near_zero / 2]
    ax.yaxis.set_major_locator(ticker.FixedLocator([*-ticks[::-1], *inner, *ticks]))
    ax.yaxis.set_major_formatter(ticker.StrMethodFormatter("{x:,g}"))
    scale = ax.yaxis.get_transform()
    low, high = scale.transform([drawn.min(), drawn.max()])
    margin = 0.05 * (high - low)
    ax.set_ylim(*scale.inverted().transform([low - margin, high + margin]))
    ax.set_ylabel(f"{ax.get_ylabel()}\non a logarithmic scale")
