"""What a policy, in any of its forms, would have done at each step of a log."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from sarsa_gym.agent.agent import Agent
from sarsa_gym.agent.policy import Policy, names_of
from sarsa_gym.agent.recording import recording_of
from sarsa_gym.experiments.evaluation.players import greedy
from sarsa_gym.logs import cells
from sarsa_gym.logs.log import Log
from sarsa_gym.logs.names import Vocabulary
from sarsa_gym.util.arrays import Floats, plain


def chances_of(policy: Any, log: Log) -> Floats:
    """Return the chance that a policy takes each step's action. A state that it lacks gives 0."""
    if isinstance(policy, Agent):
        return _of_agent(policy, log)
    actions = Vocabulary("action", plain(log.actions))
    chances, steps = np.zeros(len(log)), np.argsort(log.state, kind="stable")
    states, firsts = np.unique(log.state[steps], return_index=True)
    ask, answered = _asker(policy), False
    for state, here in zip(states.tolist(), np.split(steps, firsts[1:]), strict=True):
        if (answer := ask(log.states[state])) is not None:
            chances[here] = _row(answer, actions, log.states[state])[log.action[here]]
            answered = True
    if not answered:
        raise _lacks_states(log)
    return chances


def _of_agent(agent: Agent, log: Log) -> Floats:
    names = names_of(agent.encoder, agent.env)
    recording = recording_of(log, agent.encoder, names, strict=not names.from_log)
    width, observations = len(recording.masks) + 1, recording.observations
    cases, case = np.unique(log.state * width + recording.log.mask + 1, return_inverse=True)
    choices = np.full(len(cases), -2)
    with agent.greedy() as runner:
        for at, (state, mask) in enumerate(zip(*np.divmod(cases, width), strict=True)):
            if observations[state] is not None:
                given = recording.masks[mask - 1]
                seen = runner.encoder.state(observations[state], given, True)
                choices[at] = runner.player.choose(seen)
    if (choices < 0).all():
        raise _lacks_states(log)
    # With masks, a state's choice may differ from one visit to the next.
    first = log.state * (agent.encoder.actions.size + 2) + 2
    chosen, taken = np.sort(first + choices[case]), first + recording.columns
    times = np.searchsorted(chosen, taken, "right") - np.searchsorted(chosen, taken)
    return np.asarray(times / np.bincount(log.state)[log.state])


def _lacks_states(log: Log) -> ValueError:
    return ValueError(
        f"the policy has none of the log's states, such as {cells.shown(log.states[0])}"
    )


def _asker(policy: Any) -> Any:
    """Return a function from one of the log's states to the policy's answer, or None."""
    if isinstance(policy, Policy):
        return policy.get
    if isinstance(policy, Mapping):
        keys = Vocabulary("state", list(policy))
        return lambda state: None if (at := keys.find(state)) is None else policy[keys.names[at]]
    if callable(policy):
        return lambda state: policy(
            state if np.asarray(state).dtype.kind == "f" and np.ndim(state) else plain(state)
        )
    table = np.asarray(policy)
    if not table.ndim:
        raise TypeError(
            "give the policy first, as an agent, a class, a function, a dict or an array; "
            f"got {cells.shown(policy)}"
        )

    def look_up(state: Any) -> Any:
        try:
            if np.min(state) >= 0:
                return table[plain(state)]
        except (IndexError, TypeError):
            pass
        raise ValueError(
            f"an array of shape {table.shape} has no place for the log's state {cells.shown(state)}"
        )

    return look_up


def _row(answer: Any, actions: Vocabulary, state: Any) -> Floats:
    """Return the chance of each of the log's actions, by an action, probabilities or Q values."""
    chances = np.zeros(len(actions.names))
    if isinstance(answer, Mapping) and actions.find(answer) is None:
        options, values = list(answer), np.array(list(answer.values()), float)
    elif np.size(answer) > 1 and not isinstance(actions.names[0], tuple):
        options, values = list(range(np.size(answer))), np.ravel(answer).astype(float)
        if not all(isinstance(name, int) and 0 <= name < len(options) for name in actions.names):
            raise ValueError(
                f"for the state {cells.shown(state)}, the policy gives {len(options)} numbers, but "
                f"the log has the actions {cells.shown(actions.names)}; give an action, or a dict"
            )
    else:
        single = np.size(answer) == 1 and isinstance(answer, np.ndarray)
        options, values = [answer.item() if single else answer], np.ones(1)
    if (values < 0).any() or not abs(values.sum() - 1) < 1e-6:  # Then they are Q values.
        values = 1.0 * (np.arange(len(values)) == greedy(values, np.ones(len(values), bool)))
    for at in np.flatnonzero(values):
        if (place := actions.find(options[at])) is not None:
            chances[place] = values[at]
    return chances
