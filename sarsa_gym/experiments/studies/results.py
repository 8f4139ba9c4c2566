"""What a study finds, for each label and in all."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Literal, TypeAlias, TypeVar, get_args

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.experiments.evaluation import intervals
from sarsa_gym.experiments.studies import tables
from sarsa_gym.experiments.studies.configurations import Configuration
from sarsa_gym.util import checks
from sarsa_gym.util.arrays import Floats, Ints
from sarsa_gym.util.files import Json, PathLike

_T = TypeVar("_T")
Shown: TypeAlias = Literal["returns", "lengths", "greedy", "exact", "error", "optimal"]
# Each thing that a study can show, and what to say when it has none.
SHOWN = {
    "returns": "",
    "lengths": "no episode of this study ended, so it has no lengths",
    "greedy": "this study has no greedy returns; run it with evaluate=100",
    "exact": "this study has no exact returns; run it with exact=True",
    "error": "this study has no errors; run td in it, with exact=True",
    "optimal": "this study has not counted optimal actions; run it with optimal=True",
}
_OWN_MEASURES = {
    "lengths": "steps per episode",
    "error": "root mean square error",
    "optimal": "share of optimal actions",
}
_MEASURES = "return per episode", "reward per step"


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """A mean over runs at each episode or step `x`, with its 95% confidence interval."""

    x: Ints
    mean: Floats
    low: Floats
    high: Floats
    runs: Floats | None = None  # For checkpoints: each run's figure at each.

    def __repr__(self) -> str:
        first, last = (f"{self.mean[i]:.6g} at {self.x[i]:,}" for i in (0, -1))
        return f"<Curve of {len(self.x):,} points, from {first} to {last}>"


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """One label's results. Each array has an entry for each run."""

    configuration: Configuration
    seeds: list[int]
    unit: str  # What the curves count: "episode" or "step".
    per_step: bool  # No episode of the study ended, so rewards per step stand for returns.
    exact_per_step: bool  # The model has no end, so they stand for exact returns.
    curve: Curve  # Of returns while learning.
    length_curve: Curve | None
    greedy_curve: Curve | None  # At each checkpoint, like the next.
    exact_curve: Curve | None
    error_curve: Curve | None  # For TD, in its place.
    optimal_curve: Curve | None
    run_means: Floats  # As `learn(...).returns.mean()`.
    episodes: Ints  # Finished ones: not the one that the end of a steps budget cut.
    steps: Ints
    truncated: Ints
    greedy_returns: Floats | None  # The mean of each final greedy policy, if asked for.
    exact_returns: Floats | None
    errors: Floats | None  # The mean over checkpoints.
    optimal_shares: Floats | None  # Over the whole run.

    @property
    def estimate(self) -> intervals.Estimate:
        """The mean of `run_means`, with its 95% confidence interval."""
        return intervals.estimate(self.run_means)

    def measure(self, show: Shown = "returns") -> str:
        """Say what a kind of figure is, such as "return per episode"."""
        usual = _MEASURES[self.exact_per_step if show == "exact" else self.per_step]
        return _OWN_MEASURES.get(show, usual)

    def curve_of(self, show: Shown) -> Curve:
        """Return one of the curves by name, or say how to get it."""
        scored = self.greedy_curve, self.exact_curve, self.error_curve, self.optimal_curve
        return _pick(show, self.curve, self.length_curve, *scored)

    def runs_of(self, show: Shown) -> Floats:
        """Return each run's figure: its mean or, for greedy and exact returns, its last."""
        lengths = None if self.per_step else self.steps / np.maximum(self.episodes, 1)
        scored = self.greedy_returns, self.exact_returns, self.errors, self.optimal_shares
        return _pick(show, self.run_means, lengths, *scored)

    def summary(self, show: Shown = "returns") -> dict[str, Json]:
        """Return this label's figures. The mean and its interval are those of `show`."""
        row: dict[str, Json] = {"label": self.configuration.label, "runs": len(self.seeds)}
        row |= intervals.estimate(self.runs_of(show))._asdict()
        row |= {"episodes": float(self.episodes.mean()), "truncated": float(self.truncated.mean())}
        if (greedy := self.greedy_returns) is not None:
            row |= {f"greedy_{k}": v for k, v in intervals.estimate(greedy)._asdict().items()}
            row["greedy_median"] = float(np.median(greedy))
        if (exact := self.exact_returns) is not None:
            row |= {"exact_mean": float(exact.mean()), "exact_median": float(np.median(exact))}
        if self.error_curve is not None:
            row["final_error"] = float(self.error_curve.mean[-1])
        if self.optimal_shares is not None and show != "optimal":
            row["optimal_share"] = float(self.optimal_shares.mean())
        return row

    def __repr__(self) -> str:
        mean, low, high = self.estimate
        return (
            f"<Outcome {self.configuration.label!r}: {len(self.seeds):,} runs, {self.measure()} "
            f"{mean:.6g} (95% interval {low:.6g} to {high:.6g})>"
        )

    def _repr_html_(self) -> str:
        return tables.as_html(_caption(self.measure()), [self.summary()])


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Mapping[str, Outcome]):
    """Maps each label to its Outcome. Printing it gives the summary table."""

    outcomes: dict[str, Outcome]
    unit: str  # What the curves count: "episode" or "step".
    compiled: bool
    optimum: float | None  # The best exact figure, if the study asked for them.
    shown: Shown = "returns"  # What the summary's mean is of.

    def __getitem__(self, label: str) -> Outcome:
        if label not in self.outcomes:
            raise KeyError(f"no label {label!r}; {checks.suggestion(label, list(map(str, self)))}")
        return self.outcomes[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outcomes)

    def __len__(self) -> int:
        return len(self.outcomes)

    @property
    def per_step(self) -> bool:
        """Whether no episode ended, so that rewards per step stand for returns."""
        return next(iter(self.values())).per_step

    def measure(self, show: Shown = "returns") -> str:
        """Say what a kind of figure is, such as "return per episode"."""
        return next(iter(self.values())).measure(show)

    def difference(
        self, label: str, other: str, *, exact: bool = False, greedy: bool = False
    ) -> intervals.Estimate:
        """Return the mean of `label` minus `other`, paired by seed, with its 95% interval."""
        show = _score_kind(exact, greedy)
        return intervals.estimate(self[label].runs_of(show) - self[other].runs_of(show))

    def scores(self, *, exact: bool = False, greedy: bool = False) -> dict[str, Floats]:
        """Return run means, or exact or greedy returns, in rliable's shape: (runs, 1 task)."""
        show = _score_kind(exact, greedy)
        return {label: outcome.runs_of(show)[:, None].copy() for label, outcome in self.items()}

    def showing(self, show: Shown) -> "StudyResult":
        """Return the same study, with a summary that gives the mean of another kind of figure."""
        next(iter(self.values())).runs_of(show)
        return replace(self, shown=show)

    def summary(self) -> list[dict[str, Json]]:
        """Return one row for each label, ready for `pandas.DataFrame`."""
        usual = self.shown == "returns" and not self.per_step
        said = {} if usual else {"measure": self.measure(self.shown)}
        if self._exact_differs:
            said["exact_measure"] = self.measure("exact")
        return [row | said for row in self._rows]

    def to_csv(self, path: PathLike, table: str = "summary") -> None:
        """Write a table as UTF-8 that a spreadsheet opens.

        It is the "summary", the "runs", or a kind of curve: "curves" for those of returns,
        "lengths", "greedy", "exact", "error" or "optimal". A label that looks like a formula
        gets a leading apostrophe.
        """
        checks.choice("table", table, ("summary", "runs", "curves", *list(SHOWN)[1:]))
        tables.write_csv(path, list(map(str, self)), self._columns(table))

    def __str__(self) -> str:
        return tables.as_text(self._caption, self._rows, whole=True)

    def __repr__(self) -> str:
        return tables.as_text(self._caption, self._rows, whole=False)

    def _repr_html_(self) -> str:
        return tables.as_html(self._caption, self._rows)

    @property
    def _exact_differs(self) -> bool:
        return self.optimum is not None and self.measure("exact") != self.measure()

    @property
    def _caption(self) -> str:
        exact = f" The exact figures are the {self.measure('exact')}."
        return _caption(self.measure(self.shown)) + exact * self._exact_differs

    @property
    def _rows(self) -> list[dict[str, Json]]:
        return [outcome.summary(self.shown) for outcome in self.values()]

    def _columns(self, table: str) -> Iterator[Mapping[str, ArrayLike]]:
        if table == "summary":
            yield from ({k: v for k, v in row.items() if k != "label"} for row in self.summary())
        elif table == "runs":
            yield from map(self._run_columns, self.values())
        else:
            show: Shown = next((kind for kind in get_args(Shown) if kind == table), "returns")
            for curve in (outcome.curve_of(show) for outcome in self.values()):
                row = {self.unit: curve.x, "mean": curve.mean, "low": curve.low, "high": curve.high}
                yield {**row, "measure": self.measure(show)} if self.per_step else row

    def _run_columns(self, outcome: Outcome) -> dict[str, ArrayLike]:
        names = "return", "reward_per_step"
        columns = {
            "seed": outcome.seeds,
            f"mean_{names[self.per_step]}": outcome.run_means,
            **{name: getattr(outcome, name) for name in ("episodes", "steps", "truncated")},
            f"exact_{names[outcome.exact_per_step]}": outcome.exact_returns,
            f"greedy_{names[self.per_step]}": outcome.greedy_returns,
            "mean_error": outcome.errors,
            "optimal_share": outcome.optimal_shares,
        }
        return {name: values for name, values in columns.items() if values is not None}


def _caption(measure: str) -> str:
    return f"Mean {measure}, with its 95% interval, and episodes per run."


def _pick(show: str, *choices: _T | None) -> _T:
    checks.choice("kind of figure", show, SHOWN)
    if (chosen := choices[list(SHOWN).index(show)]) is None:
        raise ValueError(SHOWN[show])
    return chosen


def _score_kind(exact: bool, greedy: bool) -> Shown:
    if exact and greedy:
        raise ValueError("ask for exact or for greedy returns, not both")
    return "exact" if exact else "greedy" if greedy else "returns"
