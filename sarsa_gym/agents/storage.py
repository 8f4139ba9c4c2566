"""The saved-agent format: an `.npz` of plain arrays and one JSON header. See docs/saving.md."""

import json
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np

from sarsa_gym.agents.rule import Rule
from sarsa_gym.agents.settings import Settings
from sarsa_gym.agents.table import Table
from sarsa_gym.core import checks
from sarsa_gym.core.files import PathLike, replacing
from sarsa_gym.core.stream import Stream

FORMAT, VERSION = "sarsa_gym agent", 1
_TRAIL = ("states", "actions", "numbers")


@dataclass(frozen=True)
class State:
    """The parts of an agent that a file holds."""

    algorithm: str
    settings: Settings
    seed: int
    table: Table
    rule: Rule
    prediction_rng: Stream
    notes: dict[str, Any]


def pack(state: State) -> dict[str, Any]:
    """Return the file's arrays."""
    table, rule, settings = state.table, state.rule, state.settings.to_data()
    arrays = _live_arrays(state)
    if table.masks.flags is not None:
        arrays["masks"] = table.masks.flags[: table.n_states]
    for name in _TRAIL:
        arrays[f"trail_{name}"] = np.asarray(getattr(rule.trail, name))[: rule.trail.size]
    arrays |= {f"rule_{name}": np.asarray(value) for name, value in rule.own_fields().items()}
    if isinstance(settings["initial_q"], np.ndarray):
        arrays["initial_q"] = settings.pop("initial_q")
    if not table.dense:
        arrays["observations"] = _encode(list(table.known))
    arrays["header"] = _encode(
        {
            "format": FORMAT,
            "version": VERSION,
            "algorithm": state.algorithm,
            "settings": settings,
            "seed": state.seed,
            "observation_space": table.spaces[0],
            "action_space": table.spaces[1],
            **asdict(rule.clock),
            "rng": rule.explorer.rng.state,
            "prediction_rng": state.prediction_rng.state,
            "trail_last_value": rule.trail.last_value,
            "trail_reached": rule.trail.reached,
            "notes": state.notes,
        }
    )
    return arrays


def unpack(state: State, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> None:
    """Fill a new agent from a file's arrays, checking all that will be used as an index."""
    table, rule = state.table, state.rule
    if not table.dense:
        for key in _decode(arrays["observations"]):
            table.admit(table.observations.member(_key(key)))
    for name, target in _live_arrays(state).items():
        target[:] = _checked(arrays, name, target.shape, target.dtype)
        if name.endswith(("visits", "reversals")) and target.min(initial=0) < 0:
            raise ValueError(f"{name} holds a negative count")
    for name, fresh in rule.own_fields().items():
        saved = _checked(arrays, f"rule_{name}", np.shape(fresh), np.asarray(fresh).dtype)
        setattr(rule, name, saved.copy() if saved.ndim else saved.item())
    if "masks" in arrays:
        masks = table.masks.read(_checked(arrays, "masks", table.q.shape, bool), table.n_states)
        table.masks.store_many(masks)
    for name in asdict(rule.clock):
        setattr(rule.clock, name, checks.integer(name, header[name], 0))
    rule.explorer.rng.state = header["rng"]
    state.prediction_rng.state = header["prediction_rng"]
    rule.trail.last_value = checks.number("trail_last_value", header["trail_last_value"])
    rule.trail.reached = checks.integer("trail_reached", header["trail_reached"], -1)
    for entry in zip(*(arrays[f"trail_{name}"].tolist() for name in _TRAIL), strict=True):
        if table.dense:
            table.admit(table.observations.member(table.observations.key_at(entry[0])))
        checks.integer("a trail's state", entry[0], 0, table.n_states - 1)
        checks.integer("a trail's action", entry[1], 0, table.n_actions - 1)
        rule.trail.put(rule.trail.size, *entry)
        rule.trail.size += 1


def header_of(arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Return the header, if it is one that this version can read."""
    header = _decode(arrays["header"]) if "header" in arrays else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ValueError("it is not a saved sarsa_gym agent; give a file that agent.save wrote")
    if header["version"] > VERSION:
        raise ValueError(
            f"it has format version {header['version']}, which is newer than this "
            f"sarsa_gym's {VERSION}; upgrade sarsa_gym"
        )
    return header


def settings_of(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> dict[str, Any]:
    """Return the keyword arguments of the saved settings."""
    table = {"initial_q": arrays["initial_q"]} if "initial_q" in arrays else {}
    return {**header["settings"], **table}


def write(path: PathLike, arrays: Mapping[str, Any]) -> None:
    """Write the arrays to exactly `path`."""
    with replacing(path) as file:
        np.savez(file, **arrays)


@contextmanager
def reading(path: PathLike) -> Iterator[dict[str, Any]]:
    """Yield a file's arrays. Any sign of damage, now or in the block, becomes one clear error."""
    with Path(path).open("rb") as file:
        try:
            try:
                with np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
                    arrays = dict(archive)
            except (zipfile.BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError):
                raise ValueError(
                    "it is cut short, damaged, or not a saved sarsa_gym agent; use another copy"
                ) from None
            yield arrays
        except ValueError as error:
            raise ValueError(f"cannot load {path}: {error}") from None
        except (LookupError, TypeError, AttributeError, OverflowError) as error:
            raise ValueError(
                f"cannot load {path}: it is damaged ({error!r}); use another copy"
            ) from None


def _live_arrays(state: State) -> dict[str, Any]:
    table = state.table
    arrays = {"q": table.q}
    for name, counter in table.counters.items():
        shape = table.values.shape if name.startswith("pair") else len(table.values)
        arrays[name] = np.asarray(counter).reshape(shape)[: table.n_states]
    return arrays


def _checked(arrays: Mapping[str, Any], name: str, shape: tuple[int, ...], dtype: Any) -> Any:
    values = arrays[name]
    if values.shape != shape or values.dtype.kind != np.dtype(dtype).kind:
        raise ValueError(f"it is damaged: {name} must hold {shape} numbers; use another copy")
    return values


def _encode(data: object) -> Any:
    return np.frombuffer(json.dumps(data, default=_plain).encode(), np.uint8)


def _key(data: Any) -> Any:
    if isinstance(data, list):
        return tuple(map(_key, data))
    return bytes.fromhex(data["hex"]) if isinstance(data, dict) else data


def _plain(value: object) -> object:
    if isinstance(value, bytes):
        return {"hex": value.hex()}
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    raise TypeError(f"cannot save {value!r}; notes and settings must be JSON data")


def _decode(encoded: Any) -> Any:
    return json.loads(encoded.tobytes()) if getattr(encoded, "dtype", None) == np.uint8 else None
