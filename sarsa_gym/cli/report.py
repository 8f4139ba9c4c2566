"""What `train` and `evaluate` say about an agent's greedy policy."""

import dataclasses
import math
import textwrap
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.policy import Policy
from sarsa_gym.algorithms.prediction.agent import PredictingAgent
from sarsa_gym.cli import output, value_report
from sarsa_gym.cli.env_spec import EnvSpec
from sarsa_gym.experiments.evaluation.baseline import random_play
from sarsa_gym.experiments.evaluation.exact import ExactEvaluator, Score
from sarsa_gym.experiments.evaluation.sampled import Evaluation, best_ending, evaluate
from sarsa_gym.experiments.evaluation.watching import Watched
from sarsa_gym.util.wrappers import Env
from sarsa_gym.viz import charts, text
from sarsa_gym.viz.names import TAXI, Names

_FOR_ALL = "--policy FILE.csv writes them all"
_MOST_RANDOM_STEPS = 3_000


@dataclass(frozen=True)
class Report:
    """The policy, sampled episodes if there is an env, and exact figures if its model is known."""

    agent: Agent
    env: Env | None = None
    evaluation: Evaluation | None = None
    evaluator: ExactEvaluator | None = None
    score: Score | None = None
    moves: Sequence[charts.Move] = ()  # Of one episode, if the policy is best shown that way.
    random: Evaluation | None = None

    @classmethod
    def of(
        cls,
        agent: Agent,
        env: Env,
        task: EnvSpec,
        episodes: int | Literal["auto"],
        seed: int | None,
    ) -> "Report":
        """Play `agent` on `env`, and score it if that can be done."""
        if isinstance(agent, PredictingAgent):
            return cls(agent, env)
        played = evaluate(agent, env, episodes=episodes, seed=seed, **task.playing)
        evaluator, moves = None, []
        with suppress(ValueError):
            evaluator = ExactEvaluator.of(env, task.max_episode_steps)
        if Names.of(env).stock == TAXI or not agent.has_table:
            evaluate(agent, watched := Watched(env), episodes=1, seed=seed, **task.playing)
            moves = watched.moves
        score = evaluator.score(agent) if evaluator and evaluator.quick else None
        steps = min(int(played.lengths.sum()), _MOST_RANDOM_STEPS)
        random = random_play(env, steps, seed, **task.playing)
        return cls(agent, env, played, evaluator, score, moves, random)

    @cached_property
    def policy(self) -> Policy:
        """The greedy policy, in the task's own names. With features, it is along one episode."""
        met = [move.observation for move in self.moves] if not self.agent.has_table else None
        return self.agent.policy(self.env, at=met)

    @property
    def stuck(self) -> bool:
        """Whether the policy loops where it should end."""
        result = self.evaluation if self.score is None else self.score
        return result is not None and result.stuck

    def data(self) -> dict[str, object]:
        """Return the entries for --json."""
        if isinstance(self.agent, PredictingAgent):
            return dict(value_report.data(self.agent, self.env))
        data: dict[str, object] = {"evaluation": None, "loops": self.stuck}
        if (played := self.evaluation) is not None:
            data["evaluation"] = {
                "mean": played.mean, "interval": played.interval, "episodes": len(played),
                "truncated": played.n_truncated, "reward_per_step": played.reward_per_step,
                "unseen": played.unseen, "random_mean": self.random and self.random.mean,
            }  # fmt: skip
        data["exact"] = dataclasses.asdict(self.score) if self.score else None
        if self.evaluator and self.agent.has_table:
            table = {"policy": self.evaluator.policy(self.agent), "q": self.agent.q}
            data |= table | output.names(self.evaluator.mdp)
        elif self.agent.has_table:
            data["policy_rows"] = self.policy.rows()
        return data

    def text(self) -> str:
        """Return the policy and its figures."""
        if isinstance(self.agent, PredictingAgent):
            return value_report.report(self.agent, self.env)
        parts = []
        if self.moves:
            parts.append(f"One greedy episode:\n{charts.episode(Names.of(self.env), self.moves)}")
        elif self.agent.has_table:
            ends = output.terminal_states(self.evaluator.mdp) if self.evaluator else ""
            parts.append(f"Greedy policy:\n{self.policy.text(_FOR_ALL)}{ends}")
        elif self.env is None:
            parts.append("Features have no policy to list. To score it, name the env too.")
        if self.evaluation is not None:
            parts.append(
                "\n".join([self._sampled(self.evaluation), *self._random(), *self._exact()])
            )
            if unfinished := self.evaluation.unfinished:
                parts.append(textwrap.fill(f"Learning is unfinished: {unfinished}.", 80))
        if self.stuck:
            fault = "The greedy policy loops: some episodes never reach an end."
            parts.append(textwrap.fill(f"{fault} {self._advice()}", 80, break_on_hyphens=False))
        return "\n\n".join(parts)

    def _sampled(self, played: Evaluation) -> str:
        notes = [f"{played.n_truncated:,} cut off"] if played.n_truncated else []
        if len(played) > 1 and (interval := played.interval)[0] < interval[1]:
            notes.insert(0, "95% interval {:.4g} to {:.4g}".format(*interval))
        lines = [
            f"Evaluated return: {played.mean:.5g} over {text.count(len(played), 'episode')}"
            + f" ({', '.join(notes)})" * bool(notes)
        ]
        never_ended = played.truncated.all() and not (self.stuck or best_ending(self.agent))
        if self.evaluator.endless if self.evaluator else never_ended:
            steps = text.count(int(played.lengths.sum()), "step")
            lines.append(f"Evaluated reward per step: {played.reward_per_step:.4g} over {steps}")
        # With no time limit either, a return would only measure where we cut the episode off.
        return lines[-1] if self.evaluator and self.evaluator.per_step else "\n".join(lines)

    def _random(self) -> list[str]:
        if not (played := self.random):
            return []
        if self.evaluator and self.evaluator.per_step:
            return [f"Random play: {played.reward_per_step:.3g} a step"]
        cut = f" ({played.n_truncated:,} cut off)" * bool(played.n_truncated)
        return [f"Random play: {played.mean:.4g} over {text.count(len(played), 'episode')}{cut}"]

    def _exact(self) -> list[str]:
        if not (score := self.score):
            large = "The model is too large to score here; `sarsa-gym solve` gives its optimum."
            return [large] if self.evaluator else []
        figures = {
            "return": (score.exact_return, score.optimal_return),
            "reward per step": (score.reward_rate, score.optimal_reward_rate),
        }
        lines = [
            f"Exact {name}: {_figure(ours)} (optimum {_figure(best)})"
            for name, (ours, best) in figures.items()
            if ours is not None
        ]
        if score.optimal_states is not None:
            share = f"{score.optimal_states:,} of {score.states:,}"
            lines.append(f"Optimal at gamma {self.agent.settings.gamma:g} in {share} states")
        return lines

    def _advice(self) -> str:
        agent, score = self.agent, self.score
        if score and score.optimal_states == score.states:
            return "At this gamma, looping is best. Try a higher --gamma, or other rewards."
        if "log" in agent.notes:
            return "Record more steps, or carry on in the env with --save and --resume."
        settings = agent.settings
        explores = "--epsilon" if settings.temperature is None else "--temperature"
        unrewarded = len(agent.history) and not agent.history.returns.any()
        if unrewarded and settings.exploration is not None and not settings.linear:
            return f"It found no reward. Leave {explores} out, to explore further."
        if isinstance(settings.alpha, float) and isinstance(settings.exploration, float):
            return (
                f"With a constant --alpha and {explores}, more training alone may not help. "
                "Leave both out, to get the defaults, or lower --alpha and train for longer."
            )
        plans = agent.algorithm == "planner" or not agent.has_table
        return "Try more --steps" + ("." if plans else ", or --algorithm planner.")


def _figure(value: float | None) -> str:
    return "undefined" if value is None or math.isnan(value) else f"{value:.5g}"
