"""The saved-agent format: an `.npz` of plain arrays and one JSON header. See docs/saving.md."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple

import numpy as np

from sarsa_gym.agent.saving import format_1, format_2, format_3
from sarsa_gym.agent.saving.header import Header, as_key, decode, encode
from sarsa_gym.kernels.registry import Arrays
from sarsa_gym.kernels.stream import Stream
from sarsa_gym.kernels.validation import record_problem
from sarsa_gym.learner.rule import Rule
from sarsa_gym.runner.encoders import RowEncoder
from sarsa_gym.runner.own_loop import MAX_OPEN_EPISODES, OwnLoop, Waiting
from sarsa_gym.runner.runner import Runner
from sarsa_gym.util import checks
from sarsa_gym.util.files import PathLike, read_arrays
from sarsa_gym.values.features.function import Features
from sarsa_gym.values.table import Table

_FORMAT, VERSION = "sarsa_gym agent", 4


def pack(header: Header, runner: Runner, own_loop: OwnLoop, prediction_rng: Stream) -> Arrays:
    """Return a file's arrays, with more added to `header`, or refuse what would not load."""
    encoder, registry, used = runner.encoder, runner.registry, _in_use(runner)
    numbers, arrays = registry.dump(**used)
    if problem := registry.problem(numbers, arrays, **used):
        raise ValueError(
            f"the agent would not load, as its {problem}; correct that, and save again"
        )
    if not isinstance(header["notes"], dict):
        raise TypeError(f"notes must be a dict, got {header['notes']!r}")
    if isinstance(header["settings"]["initial_q"], np.ndarray):
        arrays["initial_q"] = header["settings"].pop("initial_q")
    if isinstance(encoder, RowEncoder) and not encoder.observations.dense:
        arrays["observations"] = encode(list(encoder.observations.known))
    waiting = own_loop.waiting
    arrays["waiting"] = np.array([place.state for place in waiting.values()], registry.state_dtype)
    prediction_rng.park()
    header = {"format": _FORMAT, "version": VERSION, **header} | {
        "observation_space": encoder.observations.space,
        "action_space": encoder.actions.space,
        "numbers": numbers,
        "prediction_rng": astuple(prediction_rng),
        "lanes": registry.sizes["lane"],
        "waiting": [(lane, place.key, place.action) for lane, place in waiting.items()],
    }
    return arrays | {"header": encode(header)}


def unpack(
    header: Header,
    arrays: Arrays,
    rule: Rule,
    runner: Runner,
    own_loop: OwnLoop,
    prediction_rng: Stream,
) -> None:
    """Fill a new agent from a file's arrays."""
    encoder, registry = runner.encoder, runner.registry
    if isinstance(encoder, RowEncoder):
        numbering = encoder.observations
        for key in () if numbering.dense else decode(arrays["observations"]):
            numbering.admit(numbering.codec.member(as_key(key)))
        if header["version"] == 1 and isinstance(rule.values, Table):
            header, arrays = format_1.upgrade(header, arrays, rule.values, encoder)
        if "legal.counts" in arrays:
            encoder.expect_masks()
    registry.grow(lane=checks.integer("lanes", header["lanes"], 1, 10 * MAX_OPEN_EPISODES))
    if header["version"] <= 2:
        header, arrays = format_2.upgrade(header, arrays, rule.credit, registry, _in_use(runner))
    if header["version"] == 3:
        header, arrays = format_3.upgrade(header, arrays, registry, _in_use(runner))
    if (size := len(arrays.get("weights", ()))) and size != registry.sizes["row"]:
        raise ValueError(
            f"it has weights for {size:,} features, but these give {registry.sizes['row']:,}; "
            "give the features that it was trained with"
        )
    if problem := registry.problem(header["numbers"], arrays, **_in_use(runner)):
        raise ValueError(f"it is damaged: {problem}; use another copy")
    registry.load(header["numbers"], arrays)
    for name, word in zip(vars(prediction_rng), header["prediction_rng"], strict=False):
        setattr(prediction_rng, name, checks.integer(name, word, -(2**63), 2**63 - 1))
    for (lane, key, action), state in zip(header["waiting"], _states(arrays, runner), strict=True):
        lane = checks.integer("a lane", lane, 1, registry.sizes["lane"] - 1)
        own_loop.wait(lane, Waiting(as_key(key), state, action))


def header_of(arrays: Arrays) -> Header:
    """Return the header, if it is one that this version can read."""
    header = decode(arrays["header"]) if "header" in arrays else None
    if not isinstance(header, dict) or header.get("format") != _FORMAT:
        raise ValueError("it is not a saved sarsa_gym agent; give a file that agent.save wrote")
    if header["version"] > VERSION:
        raise ValueError(
            f"it has format version {header['version']}, which is newer than this "
            f"sarsa_gym's {VERSION}; upgrade sarsa_gym"
        )
    if "initial_q" in arrays:
        header["settings"]["initial_q"] = arrays["initial_q"]
    if header["version"] == 2:
        format_2.upgrade_settings(header)
    return header


def with_features(settings: Header, given: object) -> Header:
    """Return saved settings, with the function that a user has given again."""
    saved = settings.get("features")
    if not (isinstance(saved, dict) and saved.get("kind") == Features.kind):
        if given is not None:
            raise ValueError("it has no features of your own; leave features out")
        return settings
    if given is None:
        raise ValueError(
            "it has features of your own, and a file never holds code; "
            "give them again, as in load(path, features=function)"
        )
    if isinstance(given, Features) and given.per_action != saved["per_action"]:
        raise ValueError(f"its features had per_action={saved['per_action']}; give the same ones")
    function = given.function if isinstance(given, Features) else given
    return settings | {"features": saved | {"function": function}}


@contextmanager
def reading(path: PathLike) -> Iterator[Arrays]:
    """Yield a file's arrays. Any sign of damage, now or in the block, becomes one clear error."""
    try:
        try:
            arrays = read_arrays(path)
        except ValueError:
            raise ValueError(
                "it is cut short, damaged, or not a saved sarsa_gym agent; use another copy"
            ) from None
        yield arrays
    except ValueError as error:
        raise ValueError(f"cannot load {path}: {error}") from None
    except (LookupError, TypeError, OverflowError) as error:
        raise ValueError(
            f"cannot load {path}: it is damaged ({error!r}); use another copy"
        ) from None


def _in_use(runner: Runner) -> dict[str, int]:
    """Return the lengths of the axes that have room to spare."""
    if isinstance(runner.encoder, RowEncoder):
        return dict.fromkeys(("state", "row"), len(runner.encoder.observations))
    return {}


def _states(arrays: Arrays, runner: Runner) -> list[object]:
    """Return the checked states at which an own loop's episodes wait."""
    states, sizes = arrays["waiting"], runner.registry.sizes
    if isinstance(runner.encoder, RowEncoder):
        return [checks.integer("a lane's state", s, 0, sizes["state"] - 1) for s in states.tolist()]
    if len(states) and (
        states.dtype != runner.registry.state_dtype or record_problem(states, sizes)
    ):
        raise ValueError("it is damaged: an open episode has no sound state; use another copy")
    return [states[n : n + 1].copy()[0] for n in range(len(states))]
