"""Action masks: where envs put them, and the forms that they come in."""

import functools
import reprlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

import numpy as np

from sarsa_gym.spaces.codecs import NOT_A_MEMBER, Array, Choice, Codec, Product
from sarsa_gym.util.arrays import Bools, Floats, Ints
from sarsa_gym.util.wrappers import Env, Info, layers

KEY = "action_mask"


class _BadMaskError(ValueError):
    """Its message ends a sentence that begins "the action mask ..."."""


@dataclass(frozen=True)
class PerAction:
    """A mask that has been read already, so that its form is not in doubt."""

    flags: Bools


@dataclass(frozen=True)
class EndToEnd:
    """A mask in sb3-contrib's form: for an array of actions, its parts' masks end to end."""

    mask: object


def mask_method(env: Env) -> Callable[[], object] | None:
    """Return sb3-contrib's `action_masks`, from the outermost layer that has the env's actions."""
    for layer in layers(env):
        if layer.action_space != env.action_space or not getattr(layer, "has_action_masks", True):
            break
        if callable(method := getattr(layer, "action_masks", None)):
            found: Callable[[], object] = method
            return found
    return None


def find_mask(observation: object, info: Info) -> object:
    """Return the mask from `info` or the observation, or None."""
    return mask_in(observation) if (mask := info.get(KEY)) is None else mask


def mask_in(observation: object) -> object:
    """Return the mask that an observation or a batch holds, as PettingZoo's do, or None."""
    if isinstance(observation, list) and observation and isinstance(observation[0], Mapping):
        return [each[KEY] for each in observation] if KEY in observation[0] else None
    return observation.get(KEY) if isinstance(observation, Mapping) else None


def read_mask(actions: Codec, mask: object) -> Bools:
    """Return one flag for each action."""
    mask, end_to_end = (mask.mask, True) if isinstance(mask, EndToEnd) else (mask, False)
    try:
        return np.asarray(_read(actions, mask, end_to_end))
    except _BadMaskError as error:
        problem = str(error)
    except NOT_A_MEMBER:
        problem = (
            f"has the wrong length; give a flag for each of the {actions.size} actions or a mask "
            "for each part of an action, or set use_action_mask=False"
        )
    raise ValueError(f"the action mask {reprlib.repr(mask)} {problem}")


def read_masks(actions: Codec, masks: object, count: int, *, end_to_end: bool) -> Bools:
    """Return (count, actions) flags, from a mask for each of `count` states or one for all."""

    def read(mask: object) -> Bools:
        return read_mask(actions, EndToEnd(mask) if end_to_end else mask)

    if isinstance(masks, list | np.ndarray) and len(masks) == count and not np.isscalar(masks[0]):
        table = np.asarray(masks) if isinstance(masks[0], list | np.ndarray) else np.empty(0)
        plain = table.shape == (count, actions.size) and not isinstance(actions, Array)
        if plain and (table.dtype == bool or ((table == 0) | (table == 1)).all()):
            return table.astype(bool, copy=False)
        return np.array(list(map(read, masks)))
    return np.broadcast_to(read(masks), (count, actions.size))


def best_legal(q: Floats, legal: Bools | None) -> Ints:
    """Return the first best legal action of each row."""
    if legal is not None:  # A legal action that holds -inf still beats a masked one.
        q = np.where(legal, np.maximum(q, -1e308), -np.inf)
    return np.asarray(q.argmax(axis=-1))


def _read(actions: Codec, mask: object, end_to_end: bool = False) -> Bools:
    if mask is None:
        return np.ones(actions.size, bool)
    if isinstance(mask, PerAction):
        return mask.flags
    if isinstance(mask, Mapping) or (isinstance(mask, tuple) and not np.isscalar(mask[0])):
        if isinstance(actions, Product):
            return _combined(map(_read, actions.parts, actions.unpack(mask)))
        if isinstance(actions, Choice):
            return np.concatenate([_read(*pair) for pair in zip(actions.parts, mask, strict=True)])
        if isinstance(actions, Array):
            parts = zip(_leaves(mask), actions.sizes, strict=True)
            return _combined(_flags(*pair) for pair in parts)
    if isinstance(actions, Array):
        return _read_flat(actions, np.asarray(mask), end_to_end)
    return _flags(mask, actions.size)


def _read_flat(actions: Array, mask: np.ndarray, end_to_end: bool) -> Bools:
    if mask.shape == actions.shape and actions.dtype == np.int8 and set(actions.sizes) == {2}:
        # Gymnasium's form for MultiBinary: 0 or 1 fixes a bit, and 2 leaves it free.
        if not np.isin(mask, (0, 1, 2)).all():
            raise _BadMaskError("must hold only 0, 1 and 2")
        return _combined(np.array([bit != 1, bit != 0]) for bit in mask.ravel())
    if mask.size != sum(actions.sizes):
        return _flags(mask, actions.size)
    flags = _flags(mask, mask.size)
    joined = _combined(np.split(flags, np.cumsum(actions.sizes)[:-1]))
    if end_to_end or mask.size != actions.size or (joined == flags).all():
        return joined
    if joined.any():
        raise _BadMaskError(
            "could be a flag for each joint action, or the parts' masks end to end; give a tuple "
            "with a mask for each part, return the second form from action_masks(), "
            "or make the actions Discrete"
        )
    return flags


def _flags(mask: object, size: int) -> Bools:
    if mask is None:
        return np.ones(size, bool)
    given = np.asarray(mask)
    if given.shape not in ((size,), (1, size)):
        raise ValueError
    flags = given.astype(bool)
    if np.count_nonzero(flags != given):
        raise _BadMaskError("must hold only 0 and 1")
    return flags.reshape(size)


def _leaves(mask: object) -> list[object]:
    if isinstance(mask, tuple) and not np.isscalar(mask[0]):
        return [leaf for part in mask for leaf in _leaves(part)]
    return [mask]


def _combined(parts: Iterable[Bools]) -> Bools:
    return functools.reduce(np.logical_and.outer, parts).ravel()
