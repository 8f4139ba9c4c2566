"""Checks a log against an agent's spaces and names, before anything is learned from it."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from sarsa_gym.logs.cells import MISSING
from sarsa_gym.logs.log import Log
from sarsa_gym.logs.names import Vocabulary
from sarsa_gym.mdp.layouts import GraphLayout
from sarsa_gym.runner.encoders import NOT_GIVEN, Encoder
from sarsa_gym.runner.logs import Recording
from sarsa_gym.spaces.masks import PerAction, mask_in, read_mask
from sarsa_gym.util.arrays import Bools, Ints, plain
from sarsa_gym.viz.names import Names

_T = TypeVar("_T")


def recording_of(log: Log, encoder: Encoder, names: Names, *, strict: bool = True) -> Recording:
    """Return a log in an agent's terms.

    Unless it is `strict`, a state that the agent lacks is None, and such an action is -1.
    """
    only_names = names.from_log
    states, check = _translator("state", names.states, only_names), encoder.observations

    def observation(state: object) -> object:
        is_text = check.space["space"] == "Text"
        return check.codec.member(check.checked(state if is_text else states(state)))

    after = np.where(log.terminated & (only_names or bool(names.states)), MISSING, log.next_state)
    observations = _each(log, observation, log.states, log.state, after, strict=strict)
    # Nothing is learned of a final state, so one that only the log has does no harm.
    finals = _each(log, observation, log.states, log.next_state[after == MISSING], strict=False)
    observations = [
        new if old is None else old for old, new in zip(observations, finals, strict=True)
    ]
    unknown = np.array([each is None for each in observations])[log.next_state] & log.terminated
    log = replace(log, next_state=np.where(unknown, log.state, log.next_state))
    action = log.action
    if isinstance(layout := names.layout, GraphLayout):  # Each state has actions of its own.
        pairs, action = np.unique([log.state, log.action], axis=1, return_inverse=True)

        def edge(pair: Any) -> int:
            if not any(offered := layout.action_names(state := observations[pair[0]])):
                raise ValueError(f"{layout.state_names[state]!r} is terminal, so it has no actions")
            return encoder.actions.column(_translator("action", offered)(log.actions[pair[1]]))

        columns = _each(log, edge, pairs.T, action)
    else:
        actions = _translator("action", names.actions, only_names)
        columns = _each(
            log, lambda a: encoder.actions.column(actions(a)), log.actions, action, strict=strict
        )
    chosen = np.array([-1 if column is None else column for column in columns])[action]
    recording = Recording(log, observations, chosen, [NOT_GIVEN])
    if not encoder.use_masks:
        return recording._replace(log=replace(log, mask=(none := 0 * log.mask), next_mask=none))
    if len(log.masks):
        return _masked(recording, encoder, plain(log.masks))
    if isinstance(layout, GraphLayout):
        every = range(encoder.actions.size)
        masks = [o is None or [names.offers(o, action) for action in every] for o in observations]
        return with_state_masks(recording, encoder, masks)
    if "action_mask" in encoder.observations.space.get("names", ()):
        return with_state_masks(recording, encoder, list(map(mask_in, observations)))
    return recording


def with_state_masks(recording: Recording, encoder: Encoder, masks: Iterable[object]) -> Recording:
    """Return a recording in which each of the log's states always has one mask."""
    log = replace(recording.log, mask=recording.log.state, next_mask=recording.log.next_state)
    return _masked(recording._replace(log=log), encoder, masks)


def _masked(recording: Recording, encoder: Encoder, masks: Iterable[object]) -> Recording:
    def read(mask: object) -> Bools | PerAction:
        flags = read_mask(encoder.actions.codec, mask)
        # An array is quicker, as the encoder skips one that it has just seen.
        return flags if encoder.actions.space["space"] == "Discrete" else PerAction(flags)

    log = recording.log
    return recording._replace(masks=[*_each(log, read, masks, log.mask, log.next_mask), NOT_GIVEN])


def _translator(
    kind: str, names: Sequence[object], only_names: bool = False
) -> Callable[[object], object]:
    """Return what gives a name's number. An env's own numbers come before its names."""
    vocabulary = Vocabulary(kind, names)

    def number(value: object) -> object:
        if not only_names and isinstance(value, int | np.integer) and 0 <= value < len(names):
            return value
        if isinstance(value, str) and not only_names and vocabulary.find(value) is None:
            loose = value.lower().replace("_", " ")
            if not names and value.isdigit():  # Such as 007.
                return int(value)
            value = value if vocabulary.find(loose) is None else loose
        return vocabulary.number(value)

    return number


def _each(
    log: Log, read: Callable[[Any], _T], values: Iterable[Any], *codes: Ints, strict: bool = True
) -> list[Any]:
    """Read each value that some step has. An error names the first such step."""
    used, results = set(np.unique(codes).tolist()) - {MISSING}, list[_T | None]()
    flat = isinstance(values, np.ndarray) and values.ndim == 1
    for at, value in enumerate(values.tolist() if flat else values):  # type: ignore[attr-defined]
        try:
            results.append(read(value) if at in used else None)
        except ValueError as error:
            if strict:
                raise log.error(int((np.array(codes) == at).any(axis=0).argmax()), error) from None
            results.append(None)
    return results
