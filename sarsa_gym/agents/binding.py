"""Joins a table to an env: through ordinary reset and step, or through their compiled forms."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from sarsa_gym.agents.gym_task import GymTask
from sarsa_gym.agents.legal import legal_actions
from sarsa_gym.agents.rule import Rule
from sarsa_gym.agents.table import Table
from sarsa_gym.core.protocol import Bools, Buffer, Task, compiled_task


@dataclass(frozen=True)
class Binding:
    """A Task, and the views of the table that suit the path it runs on."""

    env: Any
    table: Table
    task: Task
    compiled: bool
    q: Buffer
    legal: Buffer
    masks: Bools | None = None  # A compiled task's masks, and the states where they were shown.
    seen: Buffer = None

    @contextmanager
    def applied_to(self, rule: Rule) -> Iterator[None]:
        """Begin a run of `rule`: seed the env from its stream, and have it read these views."""
        try:
            self.task.seed(rule.begin_run())
            rule.q, rule.legal = self.q, self.legal
            yield
        finally:
            rule.q, rule.legal = self.table.rows, self.table.masks.legal
            rule.trail.size = 0
            self.note_masks()

    def note_masks(self) -> None:
        """Have the table remember the masks that a compiled task has shown."""
        if self.masks is not None:
            self.table.masks.store_many(self.masks, self.seen)


def bind(env: Any, table: Table, use_masks: bool, reset_options: dict[str, Any] | None) -> Binding:
    """Return the fastest binding that `env` offers."""
    if reset_options is not None and not isinstance(reset_options, dict):
        raise TypeError(f"reset_options must be a dict, got {reset_options!r}")
    if not table.dense or (task := compiled_task(env)) is None:
        plain = GymTask.of(env, table, use_masks, reset_options)
        return Binding(env, table, plain, False, table.rows, table.masks.legal)
    masks = task.masks() if use_masks else None
    legal = legal_actions(masks, table.n_actions)
    if masks is None and table.masks.flags is not None:
        table.masks.store_many(np.ones(table.q.shape, bool))  # They came from another env.
    return Binding(env, table, task, True, table.values, legal, masks, task.seen)
