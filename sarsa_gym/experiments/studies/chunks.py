"""One job's results, and how those of a label's jobs add up."""

from dataclasses import dataclass, field
from typing import Self

import numpy as np

from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.experiments.evaluation import intervals
from sarsa_gym.experiments.studies.batch import Tally, spaced
from sarsa_gym.experiments.studies.configurations import Configuration
from sarsa_gym.experiments.studies.results import Curve, Outcome
from sarsa_gym.runner.budget import Budget
from sarsa_gym.util.arrays import Bools, Floats, Ints

# The rows of `Chunk.mean`. Only a steps budget has rates, and only some studies the last.
RETURNS, LENGTHS, RATES, OPTIMAL = 0, 1, 2, -1


@dataclass(frozen=True, eq=False)
class Chunk:
    """One job's runs, with their curves reduced to a mean and a sum of squared deviations."""

    mean: Floats
    squares: Floats
    run_means: Floats  # One entry per run, like the three below.
    episodes: Ints
    steps: Ints
    truncated: Ints
    optimal_shares: Floats  # Empty if not asked for.
    exact_returns: Floats  # Runs by checkpoints, like the two below. Empty if not asked for.
    greedy_returns: Floats
    greedy_lengths: Floats

    @classmethod
    def of(cls, tally: Tally, *scores: Floats) -> Self:
        """Reduce a tally."""
        counts = tally.window_episodes.reshape(-1, tally.points)
        curves = [a.reshape(counts.shape) for a in (tally.window_returns, tally.window_lengths)]
        run_means = tally.returns / tally.episodes
        if tally.step_budget:
            curves = [
                _fill_windows(sums / np.maximum(counts, 1), counts > 0, fallback)
                for sums, fallback in zip(curves, (run_means, tally.steps), strict=True)
            ]
            widths = np.diff(spaced(tally.step_budget, tally.points), prepend=0)
            curves.append(np.diff(tally.earned.reshape(counts.shape), prepend=0) / widths)
        shares = np.zeros(0)
        if len(tally.choices):
            choices, optimal = (a.reshape(counts.shape) for a in (tally.choices, tally.optimal))
            shares = 1 - (choices - optimal).sum(axis=1) / np.maximum(choices.sum(axis=1), 1)
            curves.append(_fill_windows(optimal / np.maximum(choices, 1), choices > 0, shares))
        means = np.array([runs.mean(axis=0) for runs in curves])
        for runs, mean in zip(curves, means, strict=True):
            runs -= mean
        squares = np.array([np.square(runs, out=runs).sum(axis=0) for runs in curves])
        per_run = run_means, counts.sum(axis=1), tally.steps, tally.truncated
        return cls(means, squares, *per_run, shares, *scores)


def _fill_windows(curves: Floats, filled: Bools, fallback: Floats) -> Floats:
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
    episodes: int = 0
    mean: Floats = field(default_factory=lambda: np.zeros(()))
    squares: Floats = field(default_factory=lambda: np.zeros(()))
    per_run: list[list[np.ndarray]] = field(default_factory=list)

    def add(self, chunk: Chunk) -> None:
        """Take in one more."""
        added, shift = len(chunk.run_means), chunk.mean - self.mean
        share = added / (self.runs + added)
        self.squares = self.squares + chunk.squares + shift**2 * (self.runs * share)
        self.mean, self.runs = self.mean + shift * share, self.runs + added
        self.episodes += int(chunk.episodes.sum())
        self.per_run.append(list(vars(chunk).values())[2:])

    def outcome(
        self,
        configuration: Configuration,
        seeds: list[int],
        budget: Budget,
        *,
        per_step: bool,
        exact_per_step: bool,
    ) -> Outcome:
        """Return the outcome of the runs so far."""
        x = spaced(budget.total, self.mean.shape[1])
        half = intervals.half_width(self.squares / max(self.runs - 1, 1), self.runs)
        curves = [Curve(x, m, m - h, m + h) for m, h in zip(self.mean, half, strict=True)]
        means, episodes, steps, truncated, shares, exact, greedy, greedy_lengths = map(
            np.concatenate, zip(*self.per_run, strict=True)
        )
        errors = exact[:, :0]
        if issubclass(configuration.algorithm, PredictingAgent):
            exact, errors = errors, exact
        if per_step:
            means, greedy = means / steps, greedy / greedy_lengths
        return Outcome(
            configuration=configuration,
            seeds=seeds,
            unit=budget.unit,
            per_step=per_step,
            exact_per_step=exact_per_step,
            curve=curves[RATES if per_step else RETURNS],
            length_curve=None if per_step else curves[LENGTHS],
            greedy_curve=_checkpoint_curve(greedy, budget),
            exact_curve=_checkpoint_curve(exact, budget),
            error_curve=_checkpoint_curve(errors, budget),
            optimal_curve=curves[OPTIMAL] if shares.size else None,
            run_means=means,
            episodes=episodes,
            steps=steps,
            truncated=truncated,
            greedy_returns=greedy[:, -1].copy() if greedy.size else None,
            exact_returns=exact[:, -1].copy() if exact.size else None,
            errors=errors.mean(axis=1) if errors.size else None,
            optimal_shares=shares if shares.size else None,
        )


def _checkpoint_curve(scores: Floats, budget: Budget) -> Curve | None:
    if not scores.size:
        return None
    runs, count = scores.shape
    with np.errstate(invalid="ignore"):  # An exact return can be infinite.
        mean = scores.mean(axis=0)
        half = intervals.half_width(np.square(scores - mean).sum(axis=0) / max(runs - 1, 1), runs)
    return Curve(spaced(budget.total, count), mean, mean - half, mean + half, scores)
