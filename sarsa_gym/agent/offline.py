"""Learning from a log, where nothing can be tried again: keep to what it shows, and use it all."""

from collections.abc import Callable
from typing import Protocol

import numpy as np
from gymnasium.spaces import Box, Discrete, Tuple

from sarsa_gym.agent.recording import with_state_masks
from sarsa_gym.agent.settings import Settings
from sarsa_gym.agent.support import lower_unshown
from sarsa_gym.learner.learner import Learner
from sarsa_gym.logs import spaces
from sarsa_gym.logs.log import Log
from sarsa_gym.planning.answer import EmpiricalModel, Outcomes
from sarsa_gym.runner import logs
from sarsa_gym.runner.encoders import RowEncoder
from sarsa_gym.runner.logs import LogSource, Recording
from sarsa_gym.runner.runner import Runner
from sarsa_gym.util.arrays import Floats, Ints
from sarsa_gym.values.linear import LinearFunction
from sarsa_gym.values.table import Table

_ENOUGH_STEPS, _MOST_PASSES = 200_000, 20  # For features.


class _Valued(Protocol):
    @property
    def has_table(self) -> bool: ...


def spaces_for(
    log: Log, make: Callable[..., _Valued], features: object
) -> tuple[spaces.Fitted, spaces.Fitted]:
    """Return the spaces for an agent that has only a log. A table's size follows the log's."""
    if log.spaces:
        return spaces.Fitted(log.spaces[0], []), spaces.Fitted(log.spaces[1], [])
    actions = spaces.for_actions(log)
    states = spaces.for_states(log) if features in (None, "table") else spaces.as_they_are(log)
    if isinstance(states.space, Discrete) and features in (None, "table"):
        has_table = True  # It may be too large to make.
    else:
        has_table = make(observation_space=states.space, action_space=actions.space).has_table
    if has_table and spaces.is_sparse(states.space, log):
        states = spaces.named(log.states)
    elif not has_table and features is None and isinstance(states.space, Tuple):
        # Features can answer for numbers beyond those of the log.
        states = spaces.Fitted(Box(-(2**53), 2**53, (len(states.space),), np.int64), [])
    return states, actions


def refuse_table(needs_table: str | None) -> None:
    """Refuse measurements, if something `needs_table`."""
    if needs_table:
        raise ValueError(
            f"{needs_table} needs a table, but the log's states are measurements; use Sarsa, round "
            'them, or give features="table" to tell every value apart'
        )


def has_usual_settings(settings: Settings) -> bool:
    """Say whether the user has left it to the agent how to learn."""
    usual = settings.default_linear_alpha() if settings.linear else settings.default_alpha()
    chosen = settings.epsilon is not None or settings.temperature is not None
    chosen = chosen or settings.planning_steps > 0 or bool(np.any(settings.initial_q))
    return settings.alpha in (None, usual) and not chosen


def teach(
    runner: Runner,
    recording: Recording,
    *,
    gamma: float,
    passes: int | None,
    solves: bool,
    keeps_to_log: bool,
) -> None:
    """Show a learner a log.

    Args:
        runner: The learner's, in a session.
        recording: The log.
        gamma: The discount.
        passes: How often to go through it. By default once, unless it `solves` with features.
        solves: Whether to end with the best values that the log supports.
        keeps_to_log: Whether a table may choose only actions that it has learned from.
    """
    learner, encoder, log = runner.player, runner.encoder, recording.log
    assert isinstance(learner, Learner)
    if isinstance(table := learner.rule.values, LinearFunction):
        logs.survey(recording, encoder, table, learner.rule.gamma)
        usual = min(-(-_ENOUGH_STEPS // len(log)), _MOST_PASSES) if solves else 1
        for _ in range(passes or usual):
            runner.run(LogSource(recording, encoder))
        if solves and learner.clock.steps == usual * len(log) and not table.features.per_action:
            lower_unshown(table, encoder, recording)  # It knows nothing but this log.
        return
    assert isinstance(table, Table) and isinstance(encoder, RowEncoder)
    # The log's states are sorted, so new rows are numbered alike whatever the order of its steps.
    used = np.union1d(log.state, log.next_state)
    rows = np.zeros(len(recording.observations), np.int64)
    rows[used] = [encoder.observations.admit(recording.observations[at]) for at in used.tolist()]
    before, visits = table.q.array[rows], np.asarray(table.visits)[rows]
    known = np.zeros(before.shape, bool)
    known[used] = np.isfinite(before[used]) & (visits[used, None] > 0)
    if hides := (solves or keeps_to_log) and encoder.use_masks:
        shown = known.copy()
        shown[log.state, recording.columns] = True
        recording = with_state_masks(recording, encoder, shown)
    try:
        for _ in range(passes or 1):
            runner.run(LogSource(recording, encoder))
    finally:
        # An action that the log lacks now reads -inf. It is not illegal, so `learn` may try it.
        if hides and not learner.plans:
            encoder.forget_masks(rows[used])
    if solves:
        earlier = known * (visits / known.sum(axis=1).clip(1))[:, None]
        model = EmpiricalModel(_outcomes(recording, rows, before, earlier))
        model.write(table.q.array, gamma, pessimistic=True)
        if not hides:  # With no masks to hide them, the others come just after the worst.
            q = table.q.array[rows[used]]
            worst = np.where(np.isfinite(q), q, np.inf).min(axis=1, keepdims=True)
            table.q.array[rows[used]] = np.maximum(q, np.nextafter(worst, -np.inf))


def _outcomes(recording: Recording, rows: Ints, values: Floats, tries: Floats) -> Outcomes:
    """Count the steps. A value learned earlier counts as so many `tries` that paid it and ended."""
    log, (states, columns) = recording.log, np.nonzero(tries)
    both = (
        (rows[log.state], rows[states]),
        (recording.columns, columns),
        (np.where(log.terminated, -1, rows[log.next_state]), np.full(len(states), -1)),
        (log.reward, values[states, columns]),
        (np.ones(len(log)), tries[states, columns]),
    )
    state, column, after, reward, times = map(np.concatenate, both)
    order = np.lexsort((reward, after, column, state))
    state, column, after, reward, times = (a[order] for a in (state, column, after, reward, times))
    new = np.flatnonzero(np.diff([state, column, after], prepend=-2).any(axis=0))
    ends = after[new] < 0
    sums = (np.add.reduceat(times * reward**power, new) for power in range(3))
    starts = np.bincount(rows[log.state[log.first]], minlength=rows.max() + 1).astype(float)
    steps = state[new], column[new], np.where(ends, state[new], after[new]), ends
    return Outcomes._make([*steps, *sums, starts, values.shape[1]])
