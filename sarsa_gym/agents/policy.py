"""Reading actions off a table, for one observation or a batch. Nothing here changes the table."""

from dataclasses import replace
from typing import Any

import numpy as np

from sarsa_gym.agents.rates import Fixed
from sarsa_gym.agents.rule import Rule
from sarsa_gym.agents.table import UNSEEN, Table
from sarsa_gym.core.protocol import Bools, Floats, Ints
from sarsa_gym.core.stream import Stream
from sarsa_gym.spaces.codecs import NOT_A_MEMBER, Choice, Codec, Product


def greedy_policy(q: Floats, masks: Bools | None) -> Ints:
    """Return the first best legal action of each row."""
    return np.asarray((q if masks is None else np.where(masks, q, -np.inf)).argmax(axis=1))


def sample(rule: Rule, rng: Stream, states: Ints, q: Floats, masks: Bools | None) -> Ints:
    """Draw an action for each row from the rule's exploring policy, but from `rng`."""
    rate, frozen = rule.explorer.rate, Fixed(0.0)
    explorer = replace(rule.explorer, rate=frozen, rng=rng)
    actions = []
    for row, state in enumerate(states.tolist()):
        frozen.value = rate.peek(rule.clock, state)
        legal = range(q.shape[1]) if masks is None else np.flatnonzero(masks[row]).tolist()
        actions.append(explorer.choose(q[row].data, legal, rule.clock, state))
    return np.array(actions, np.int64)


def find_states(table: Table, given: Any) -> tuple[Ints, bool]:
    """Return the rows for one observation or a batch, and whether it was a batch."""
    codec = table.observations
    listed = _lists_members(codec, given)
    try:
        if not listed and not codec.is_batch(given):
            return np.array([table.find(given)]), False
        if table.dense and not listed:
            return codec.indices(given), True
        members = given if listed else codec.split(given)
    except NOT_A_MEMBER:
        raise table.outside(given) from None
    return np.array([table.find(member) for member in members], np.int64), True


def _lists_members(codec: Codec, given: Any) -> bool:
    """For a space with parts, a tuple holds their columns, but a list or array holds rows."""
    if not isinstance(codec, Product | Choice) or not isinstance(given, list | np.ndarray):
        return False
    try:
        codec.key(given)
    except NOT_A_MEMBER:
        return True
    return False


def rows_of(table: Table, states: Ints, masks: Any = None) -> tuple[Floats, Bools | None]:
    """Return copies of some states' values and masks. Given `masks` replace the remembered ones."""
    values = table.values.take(states, axis=0)
    legal = None if table.masks.flags is None else table.masks.flags.take(states, axis=0)
    if not table.dense:
        values[states == UNSEEN] = table.initial_q
        if legal is not None:
            legal[states == UNSEEN] = True
    return values, legal if masks is None else table.masks.read(masks, len(states))
