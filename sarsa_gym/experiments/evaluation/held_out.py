"""Judges a policy on steps that it did not learn from, or refuses to."""

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.policy import Policy
from sarsa_gym.experiments.evaluation.choices import chances_of
from sarsa_gym.experiments.evaluation.counted import CountedModel, Value
from sarsa_gym.logs.log import Log
from sarsa_gym.util.arrays import Bools, Floats

_FEW_UNSEEN, _MORE_UNSEEN = 0.05, 0.25
_RUN = 50  # Steps. A log of a few long episodes is split by runs.
_NO_REPEATS = (
    "the log's states hardly ever come up twice, so it cannot say what another action would have "
    "done; group them first, as by rounding"
)


def held_out_value(policy: object, model: CountedModel, horizon: int) -> Value:
    """Return the value of a policy, or of what an agent class learns from the model's log."""
    log = model.log
    if isinstance(policy, type) and issubclass(policy, Agent):
        _check_repeats(model)
        policy = policy.from_log(log, seed=0)
    chances = chances_of(policy, log)
    value = model.value(chances, np.ones(len(log), bool), horizon)
    if isinstance(policy, Agent | Policy) and policy.logs and log.digest() in policy.logs:
        if not isinstance(policy, Agent) or policy.steps != policy.logs[log.digest()]:
            raise ValueError(
                "this policy was learned from this log, whose luck would flatter it; give an "
                "agent that has learned from nothing else, or its class, or else another log"
            )
        _check_repeats(model)
        _check_support(value.unseen, model)
        value = _cross_fitted(policy, chances, value, model, horizon)
    _check_support(value.unseen, model)
    return value


def _cross_fitted(
    agent: Agent, chances: Floats, whole: Value, model: CountedModel, horizon: int
) -> Value:
    """Correct the `whole` log's value, by agents that learn on one half and face the other."""
    log, held_out, in_sample = model.log, [], 0.0
    for training in (half := _half(log)), ~half:
        learner = agent.untaught()
        learner.learn_from(log.part(training))
        met = np.bincount(log.state[training], minlength=len(log.states))[log.state] > 0
        # Where the log has one action, there was no choice for luck to sway.
        own = np.where(model.has_alternative, chances_of(learner, log) * met, chances)
        held_out.append(model.value(own, ~training | ~model.has_alternative, horizon))
        in_sample += model.value(own, training | ~model.has_alternative, horizon).mean / 2
    mean, variance, unseen, bias = np.mean([(v.mean, *v[1:]) for v in held_out], axis=0).tolist()
    # What the whole log teaches beyond a half shows in the two in-sample values.
    mean += max(whole.mean - in_sample, 0)
    rewards = np.concatenate([whole.rewards[:1] + mean - whole.mean, whole.rewards[1:]])
    return Value(rewards, max(variance / 2, whole.variance), unseen, bias)


def _half(log: Log) -> Bools:
    """Return the steps of half the episodes, drawn alike each time."""
    by_runs = log.episode[-1] == 0 or (log.episode[-1] < 9 and len(log) >= 20 * _RUN)
    groups = np.arange(len(log)) // _RUN if by_runs else log.episode
    return np.asarray(np.random.default_rng(0).permutation(groups[-1] + 1)[groups] % 2 == 0)


def _check_repeats(model: CountedModel) -> None:
    if (model.visits[model.state] == 1).mean() > 0.5:
        raise ValueError(_NO_REPEATS)


def _check_support(unseen: float, model: CountedModel) -> None:
    if unseen > 1e-3 and not model.has_alternative.any():
        _check_repeats(model)
        raise ValueError(
            f"the log cannot vouch for {unseen:.1%} of the policy's steps, and it has one action "
            "in each state, so it cannot say what another is worth; record some other actions too"
        )
    # The more that chance decides where a step leads, the more the other actions say of it.
    if unseen > (most := _FEW_UNSEEN + _MORE_UNSEEN * model.randomness**2):
        raise ValueError(
            f"the log cannot vouch for {unseen:.0%} of the policy's steps, and the limit is "
            f"{most:.0%}; record more episodes, or judge a policy nearer to the log's own"
        )
