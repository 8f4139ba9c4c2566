"""What `train` and `evaluate` say about an agent's greedy policy."""

import dataclasses
import math
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import gymnasium as gym

from sarsa_gym.agents.agent import Agent
from sarsa_gym.cli import output
from sarsa_gym.evaluation.exact import Judge, Score
from sarsa_gym.evaluation.sampled import Evaluation

_MAX_SCORED_OUTCOMES = 2_000_000  # Solving a larger model would hold the report up for minutes.


@dataclass(frozen=True)
class Report:
    """Sampled episodes and, where the model is known, the exact figures."""

    agent: Agent
    evaluation: Evaluation
    judge: Judge | None
    score: Score | None

    @classmethod
    def of(
        cls,
        agent: Agent,
        env: gym.Env[Any, Any],
        evaluation: Evaluation,
        max_episode_steps: int | None,
    ) -> "Report":
        """Score `agent` on `env` if that can be done."""
        judge = None
        with suppress(ValueError):
            judge = Judge.of(env, max_episode_steps)
        small = judge and len(judge.mdp.rewards) <= _MAX_SCORED_OUTCOMES
        return cls(agent, evaluation, judge, judge.score(agent) if judge and small else None)

    def data(self) -> dict[str, Any]:
        """Return the entries for --json."""
        played = self.evaluation
        sampled = {"mean": played.mean, "interval": played.interval, "episodes": len(played)}
        data: dict[str, Any] = {"evaluation": sampled | {"truncated": played.n_truncated}}
        data["exact"] = dataclasses.asdict(self.score) if self.score else None
        if self.judge:
            data |= {
                "policy": self.judge.policy(self.agent),
                "q": self.agent.q,
                **output.names(self.judge.mdp),
            }
        return data

    def text(self) -> str:
        """Return the policy and its figures."""
        lines = []
        if self.judge:
            policy = self.judge.policy(self.agent)
            lines += [
                "Greedy policy:",
                output.policy_text(self.judge.mdp, self.agent.q, policy),
                "",
            ]
        played = self.evaluation
        interval = (
            "95% interval {:.4g} to {:.4g}, ".format(*played.interval) if len(played) > 1 else ""
        )
        lines.append(
            f"Evaluated return: {played.mean:.5g} over {len(played):,} episodes "
            f"({interval}{played.n_truncated:,} cut off)"
        )
        if score := self.score:
            lines.append(
                f"Exact return: {_figure(score.exact_return)} (optimum "
                f"{_figure(score.optimal_return)})"
                if score.exact_return is not None
                else f"Exact reward per step: {_figure(score.reward_rate)} (optimum "
                f"{_figure(score.optimal_reward_rate)})"
            )
            if score.optimal_states is not None:
                gamma = self.agent.settings.gamma
                lines.append(
                    f"Optimal at gamma {gamma:g} in {score.optimal_states:,} "
                    f"of {score.states:,} states"
                )
            if score.loops and score.reward_rate is None:
                remedy = (
                    "a higher gamma or other rewards"
                    if score.optimal_states == score.states
                    else "more training"
                )
                lines.append(
                    f"The greedy policy loops: some episodes never reach an end. Try {remedy}."
                )
        elif self.judge:
            lines.append(
                "The model is too large to score here; `sarsa-gym solve` gives its optimum."
            )
        return "\n".join(lines)


def _figure(value: float | None) -> str:
    return "undefined" if value is None or math.isnan(value) else f"{value:.5g}"
