"""A folder of finished jobs. Each file is named by a digest of all that its result depends on."""

import functools
import hashlib
import inspect
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import fields, is_dataclass
from pathlib import Path
from types import CodeType
from typing import Any

import numpy as np

from sarsa_gym.agents import spaces
from sarsa_gym.agents.table import Table
from sarsa_gym.core.files import PathLike, replacing
from sarsa_gym.studies.jobs import Job, Setup
from sarsa_gym.studies.results import Chunk

_PROBE_STEPS = 500
_DEPTH = 12


class Store:
    """Keeps and finds the results of one study's jobs."""

    def __init__(self, folder: PathLike, setup: Setup) -> None:
        self._folder = Path(folder) / "runs"
        self._folder.mkdir(parents=True, exist_ok=True)
        task: Any = setup.model
        if setup.factory:
            env = setup.factory()
            task = _digest((setup.factory, env)), list(_probe(env, setup.reset_options))
        self._setup = _digest(
            (_own_source(), task, setup.budget, setup.reset_options, bool(setup.judge))
        )
        self._arms: dict[str, str] = {}

    def get(self, job: Job) -> Chunk | None:
        """Return a job's result if it is here, and whole."""
        try:
            with self._path(job).open("rb") as file, np.load(file) as arrays:
                return Chunk(**arrays)
        except (OSError, ValueError, TypeError, EOFError, zipfile.BadZipFile):
            return None

    def put(self, job: Job, chunk: Chunk) -> None:
        """Keep a job's result."""
        with replacing(self._path(job)) as file:
            np.savez(file, **vars(chunk))

    def _path(self, job: Job) -> Path:
        arm = job.arm.value
        if arm.label not in self._arms:
            cls = arm.algorithm
            rules = [getattr(cls, name, None) for name in ("rule_type", "n_step_rule_type")]
            self._arms[arm.label] = _digest((cls, rules, cls.make_settings(**arm.settings)))
        return self._folder / f"{_digest((self._setup, self._arms[arm.label], job.seeds))}.npz"


@functools.cache
def _own_source() -> list[bytes]:
    package = Path(__file__).parent.parent
    files = sorted(
        file for part in ("agents", "studies") for file in (package / part).rglob("*.py")
    )
    return [file.read_bytes() for file in files]


def _probe(env: Any, options: dict[str, Any] | None) -> Iterator[Any]:
    """Yield a seeded random trajectory, which shows changes that the env's attributes hide."""
    table, rng = Table(*spaces.describe_env(env), 0.0), np.random.default_rng(0)
    given = {} if options is None else {"options": options}
    _, info = env.reset(seed=0, **given)
    for _ in range(_PROBE_STEPS):
        legal = np.flatnonzero(info.get("action_mask", np.ones(table.n_actions)))
        observation, *outcome, info = env.step(table.action(int(rng.choice(legal))))
        yield table.key(observation), outcome
        if any(outcome[1:]):
            _, info = env.reset(**given)


def _digest(value: Any) -> str:
    digest = hashlib.sha256()
    for fact in _facts(value, _DEPTH, {}):
        digest.update(fact if isinstance(fact, bytes) else repr(fact).encode())
    return digest.hexdigest()[:32]


def _facts(value: Any, depth: int, seen: dict[int, Any]) -> Iterator[Any]:
    """Yield the data and code in `value`, in a form that is the same in every process."""
    if isinstance(value, int | float | str | bytes | np.generic | Path | None):
        yield value
    elif isinstance(value, np.ndarray) and value.dtype != object:
        yield from (value.shape, value.tobytes())
    elif depth and (id(value) not in seen or isinstance(value, tuple)):
        seen[id(value)] = value
        yield type(value).__qualname__
        for part in _parts(value):
            yield from _facts(part, depth - 1, seen)


def _parts(value: Any) -> list[Any]:
    if isinstance(value, Mapping):
        return list(value.items())
    if isinstance(value, list | tuple | np.ndarray):
        return list(value)
    if isinstance(value, set | frozenset):
        return sorted(map(_digest, value))
    if isinstance(value, CodeType):
        return [value.co_code, value.co_consts, value.co_names]
    if isinstance(value, functools.partial):
        return [value.func, value.args, value.keywords]
    if isinstance(value, type) or inspect.isfunction(value):
        return _code_parts(value)
    if is_dataclass(value):
        return [getattr(value, field.name, None) for field in fields(value)]
    # A cached spec comes and goes with use, and a module's variables are not its behaviour.
    attributes = {} if inspect.ismodule(value) else getattr(value, "__dict__", {})
    return [type(value), *((k, v) for k, v in attributes.items() if k != "_cached_spec")]


def _code_parts(value: Any) -> list[Any]:
    library = str(value.__module__).partition(".")[0]
    if library in ("gymnasium", "numpy", "sarsa_gym", "builtins", "typing", "abc"):
        return [value.__qualname__]
    if isinstance(value, type):
        members = [
            (k, v) for k, v in vars(value).items() if k == "__init__" or not k.startswith("__")
        ]
        return [value.__bases__, members]
    parts = [value.__code__, value.__defaults__, value.__kwdefaults__]
    for cell in value.__closure__ or ():
        with suppress(ValueError):  # The variable is not set yet.
            parts.append(cell.cell_contents)
    return parts + [value.__globals__.get(name) for name in value.__code__.co_names]
