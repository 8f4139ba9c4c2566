"""Judging a policy from a log alone."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.experiments.evaluation import intervals
from sarsa_gym.experiments.evaluation.counted import CountedModel
from sarsa_gym.experiments.evaluation.held_out import held_out_value
from sarsa_gym.experiments.evaluation.players import Player
from sarsa_gym.logs.ends import Ends
from sarsa_gym.logs.log import Log
from sarsa_gym.logs.reader import read
from sarsa_gym.util import checks
from sarsa_gym.util.checks import UNLIMITED
from sarsa_gym.viz.text import count

_EPISODE_STEPS = 100  # So many steps of a long episode count as one more sample.
_FAR = 20  # With no time limit in sight, a policy is followed for this many longest episodes.


@dataclass(frozen=True, repr=False)
class LogEstimate:
    """A policy's mean return, by a log.

    Attributes:
        mean: The estimate.
        interval: Its 95% confidence interval.
        logged: The mean return of the log's own episodes.
        gain: The 95% interval of `mean - logged`.
        unseen: The share of the policy's steps that the log cannot vouch for.
        episodes: How many the log has.
        max_episode_steps: The time limit that was assumed, if any.
    """

    mean: float
    interval: tuple[float, float]
    logged: float
    gain: tuple[float, float]
    unseen: float
    episodes: int
    max_episode_steps: int | None

    @property
    def verdict(self) -> str:
        """Whether the gain is shown, in words."""
        if self.gain[0] > 0:
            return "the policy does better than the log did"
        if self.gain[1] < 0:
            return "the policy does worse than the log did"
        return "the log does not show a gain"

    def __repr__(self) -> str:
        (low, high), episodes = self.interval, count(self.episodes, "episode")
        return (
            f"<LogEstimate: mean return {self.mean:.4g}, from {low:.4g} to {high:.4g}; "
            f"{self.logged:.4g} in the log's {episodes}; {self.verdict}; {self.unseen:.0%} unseen>"
        )


def estimate(
    policy: Player | type[Agent],
    log: object,
    *,
    gamma: float = 1.0,
    max_episode_steps: int | None = None,
    columns: Mapping[str, str] | None = None,
    ends: Ends = None,
) -> LogEstimate:
    """Return a policy's mean return with a 95% interval, from a log alone.

    Args:
        policy: An agent class, an agent, or a function, dict or array that gives each state's
            action, probabilities or Q values. A class, or an agent that has learned from this log,
            learns on each half of the episodes and is judged on the other. A class has its usual
            settings.
        log: Anything that `Agent.learn_from` takes.
        gamma: The discount of the return.
        max_episode_steps: The task's time limit. At gamma = 1 it is by default the length of the
            log's longest episode, if that was cut off.
        columns: See `Agent.learn_from`.
        ends: See `Agent.learn_from`.

    Raises:
        ValueError: If the log cannot vouch for the policy.
    """
    gamma = checks.number("gamma", gamma, 0, 1)
    limit = checks.limit("max_episode_steps", max_episode_steps)
    log = read(log, columns, ends)
    lengths, cut = log.time[log.last] + 1, log.truncated[log.last]
    longest, samples = int(lengths.max()), max(len(lengths), len(log) // _EPISODE_STEPS)
    _check_episodes(log, samples)
    if gamma == 1 and limit == UNLIMITED and cut[lengths == longest].any():
        limit = longest
    model, open_ended = CountedModel(log, gamma), gamma == 1 and limit == UNLIMITED
    horizon = max(min(_FAR * longest, model.longest_horizon), longest) if open_ended else limit
    value = held_out_value(policy, model, horizon)

    mean = value.mean + value.bias / 2
    half = float(intervals.half_width(value.variance * samples, samples))
    low, high = value.mean + min(value.bias, 0) - half, value.mean + max(value.bias, 0) + half
    slack = 1e-6 * abs(value.rewards).sum()  # The last few episodes are not followed to their end.
    if open_ended:  # There may be a time limit that no episode of the log has reached.
        if abs(value.rewards[horizon // 2 :].sum()) > max(half, slack):
            raise ValueError(
                f"by this log, the policy's episodes go on far beyond the {longest:,} steps of its "
                "longest; give the task's time limit as max_episode_steps, or a gamma below 1"
            )
        beyond = float(value.rewards[longest:].sum())
        low, high = low - max(beyond, 0), high - min(beyond, 0)
    low, high = low - slack, high + slack

    rewards = log.reward * gamma**log.time * (log.time < limit)
    logged, *own = intervals.estimate(np.bincount(log.episode, rewards).astype(float))
    if (cut & (lengths < limit)).any() or len(lengths) == 1:  # The model finishes those episodes.
        usual = model.value(model.own_chances(), np.ones(len(log), bool), horizon)
        logged = usual.mean
        own[1] = logged + float(intervals.half_width(usual.variance * samples, samples))
    gain, logged_half = mean - logged, own[1] - logged
    gains = gain - math.hypot(mean - low, logged_half), gain + math.hypot(high - mean, logged_half)
    stated = None if limit == UNLIMITED else limit
    return LogEstimate(mean, (low, high), logged, gains, value.unseen, len(lengths), stated)


def _check_episodes(log: Log, samples: int) -> None:
    if samples < 2:
        raise ValueError("the log has one short episode, which cannot vouch for a policy")
    lengths = log.time[log.last] + 1
    fragments = log.truncated[log.last] & (lengths <= 2) & (lengths < lengths.max())
    jumps = (log.truncated & ~log.last).sum() if log.labelled else fragments.sum()
    if jumps > max(0.1 * samples, 2):
        raise ValueError(
            "the log's rows do not follow one another, so it does not show where episodes start; "
            "put them in the order that they were played, with an episode column"
        )
