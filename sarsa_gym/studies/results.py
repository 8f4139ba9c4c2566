"""What a study finds: per job, per label, and in all."""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from sarsa_gym.core import checks
from sarsa_gym.core.files import PathLike, replacing
from sarsa_gym.core.protocol import Floats, Ints
from sarsa_gym.display.text import printable
from sarsa_gym.evaluation import intervals
from sarsa_gym.running.budget import Budget
from sarsa_gym.studies.arms import Arm
from sarsa_gym.studies.batch import Tally


@dataclass(frozen=True, eq=False)
class Chunk:
    """One job's runs, with their curves reduced to a mean and a sum of squared deviations."""

    mean: Floats
    squares: Floats
    run_means: Floats
    episodes: Ints
    steps: Ints
    truncated: Ints
    exact_returns: Floats

    @classmethod
    def of(cls, tally: Tally, exact_returns: Floats) -> Self:
        """Reduce a tally."""
        curves = tally.window_returns.reshape(-1, tally.points)
        counts = tally.window_episodes.reshape(curves.shape)
        run_means = tally.returns / tally.episodes
        if tally.step_budget:
            curves = _fill_windows(curves / np.maximum(counts, 1), counts > 0, run_means)
        mean = curves.mean(axis=0)
        curves -= mean
        squares = np.square(curves, out=curves).sum(axis=0)
        return cls(
            mean,
            squares,
            run_means,
            counts.sum(axis=1),
            tally.steps,
            tally.truncated,
            exact_returns,
        )


def _fill_windows(curves: Floats, filled: Any, fallback: Floats) -> Floats:
    """Give a window in which no episode ended the value of the next that has one, or the last."""
    points = curves.shape[1]
    numbers = np.where(filled, np.arange(points), points)
    following = np.minimum.accumulate(numbers[:, ::-1], axis=1)[:, ::-1]
    last = points - 1 - filled[:, ::-1].argmax(axis=1, keepdims=True)
    curves = np.take_along_axis(curves, np.minimum(following, last), axis=1)
    return np.where(filled.any(axis=1, keepdims=True), curves, fallback[:, None])


@dataclass
class Totals:
    """Merges a label's chunks by the formula of Chan, Golub and LeVeque."""

    runs: int = 0
    mean: Any = 0.0
    squares: Any = 0.0
    per_run: list[tuple[Any, ...]] = field(default_factory=list)

    def add(self, chunk: Chunk) -> None:
        """Take in one more."""
        added, shift = len(chunk.run_means), chunk.mean - self.mean
        share = added / (self.runs + added)
        self.squares = self.squares + chunk.squares + shift**2 * (self.runs * share)
        self.mean, self.runs = self.mean + shift * share, self.runs + added
        self.per_run.append(
            (chunk.run_means, chunk.episodes, chunk.steps, chunk.truncated, chunk.exact_returns)
        )

    def outcome(self, arm: Arm, seeds: list[int], budget: Budget) -> "Outcome":
        """Return the outcome of the runs so far."""
        x = np.arange(1, len(self.mean) + 1)
        if budget.unit == "step":
            x = x * budget.steps // len(x)
        half = intervals.half_width(self.squares / max(self.runs - 1, 1), self.runs)
        curve = Curve(x, self.mean, self.mean - half, self.mean + half)
        means, episodes, steps, truncated, exact = map(
            np.concatenate, zip(*self.per_run, strict=True)
        )
        return Outcome(
            arm, seeds, curve, means, episodes, steps, truncated, exact if len(exact) else None
        )


@dataclass(frozen=True, eq=False)
class Curve:
    """The mean return over runs at each episode or step `x`, with its 95% confidence interval."""

    x: Ints
    mean: Floats
    low: Floats
    high: Floats


@dataclass(frozen=True, eq=False)
class Outcome:
    """One label's results. Each array but the curve has an entry for each run."""

    arm: Arm
    seeds: list[int]
    curve: Curve
    run_means: Floats  # As `learn(...).returns.mean()`.
    episodes: Ints  # Finished ones: not the one that the end of a steps budget cut.
    steps: Ints
    truncated: Ints
    exact_returns: Floats | None  # Of each final greedy policy, if the study asked for them.

    @property
    def estimate(self) -> intervals.Estimate:
        """The mean of `run_means`, with its 95% confidence interval."""
        return intervals.estimate(self.run_means)


@dataclass(frozen=True, eq=False, repr=False)
class StudyResult(Mapping[str, Outcome]):
    """Maps each label to its Outcome. Printing it gives the summary table."""

    outcomes: dict[str, Outcome]
    unit: str  # What the curves count: "episode" or "step".
    compiled: bool
    optimum: float | None  # The best expected return, if the study asked for exact returns.

    def __getitem__(self, label: str) -> Outcome:
        if label not in self.outcomes:
            raise KeyError(f"no label {label!r}; {checks.suggestion(label, list(map(str, self)))}")
        return self.outcomes[label]

    def __iter__(self) -> Iterator[str]:
        return iter(self.outcomes)

    def __len__(self) -> int:
        return len(self.outcomes)

    def difference(self, label: str, other: str, *, exact: bool = False) -> intervals.Estimate:
        """Return the mean of `label` minus `other`, paired by seed, with its 95% interval."""
        scores = self.scores(exact=exact)
        return intervals.estimate(
            (scores[self[label].arm.label] - scores[self[other].arm.label])[:, 0]
        )

    def scores(self, *, exact: bool = False) -> dict[str, Floats]:
        """Return each label's run means, or exact returns, in rliable's shape: (runs, 1 task)."""
        if exact and self.optimum is None:
            raise ValueError("this study has no exact returns; run it with exact=True")
        return {
            k: np.array(o.exact_returns if exact else o.run_means)[:, None] for k, o in self.items()
        }

    def summary(self) -> list[dict[str, Any]]:
        """Return one row for each label, ready for `pandas.DataFrame`."""
        rows = []
        for label, outcome in self.items():
            row = {"label": label, "runs": len(outcome.seeds), **outcome.estimate._asdict()}
            row["episodes"] = float(outcome.episodes.mean())
            row["truncated"] = float(outcome.truncated.mean())
            if outcome.exact_returns is not None:
                row["exact_mean"] = float(outcome.exact_returns.mean())
                row["exact_median"] = float(np.median(outcome.exact_returns))
            rows.append(row)
        return rows

    def to_csv(self, path: PathLike, table: str = "summary") -> None:
        """Write the "summary", the "curves" or the "runs", as UTF-8 that a spreadsheet opens."""
        checks.choice("table", table, ("summary", "curves", "runs"))
        with replacing(path) as file:
            # Without a byte-order mark, Excel garbles letters beyond ASCII.
            plain = all(str(label).isascii() for label in self)
            text = io.TextIOWrapper(file, "utf-8" if plain else "utf-8-sig", newline="")
            writer = csv.writer(text)
            for number, (label, columns) in enumerate(self._columns(table)):
                if number == 0:
                    writer.writerow(["label", *columns])
                cell = _as_text(str(label))
                values = (np.atleast_1d(column).tolist() for column in columns.values())
                writer.writerows((cell, *row) for row in zip(*values, strict=True))
            text.detach()

    def __repr__(self) -> str:
        rows = [{**row, "label": printable(str(row["label"]))} for row in self.summary()]
        cells = [
            list(rows[0]),
            *(
                [f"{v:.6g}" if isinstance(v, float) else str(v) for v in row.values()]
                for row in rows
            ),
        ]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        return "\n".join(
            "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])])
            for row in cells
        )

    def _columns(self, table: str) -> Iterator[tuple[str, dict[str, Any]]]:
        for row, outcome in zip(self.summary(), self.values(), strict=True):
            label, curve = row.pop("label"), outcome.curve
            if table == "curves":
                row = {self.unit: curve.x, "mean": curve.mean, "low": curve.low, "high": curve.high}
            elif table == "runs":
                row = {"seed": outcome.seeds, "mean_return": outcome.run_means}
                row |= {name: getattr(outcome, name) for name in ("episodes", "steps", "truncated")}
                if outcome.exact_returns is not None:
                    row["exact_return"] = outcome.exact_returns
            yield label, row


def _as_text(label: str) -> str:
    """Keep a spreadsheet from running a label as a formula."""
    return (
        f"'{label}"
        if label.lstrip().startswith(("=", "+", "-", "@")) or label[:1] in "\t\r"
        else label
    )
