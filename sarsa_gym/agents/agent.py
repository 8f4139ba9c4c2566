"""The public face of every algorithm: checks arguments, and hands the work to kernel classes."""

import dataclasses
from collections.abc import Callable
from functools import partial
from typing import Any, ClassVar, Literal, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.agents import driver, policy, storage
from sarsa_gym.agents.binding import bind
from sarsa_gym.agents.driver import Budget
from sarsa_gym.agents.exploration import EpsilonGreedy, Explorer, Softmax
from sarsa_gym.agents.gym_task import read_reward
from sarsa_gym.agents.history import History, Log
from sarsa_gym.agents.masks import note_mask, note_next_mask
from sarsa_gym.agents.rates import Clock, make_rate
from sarsa_gym.agents.rule import Rule, Trail
from sarsa_gym.agents.schedules import Schedule
from sarsa_gym.agents.settings import Settings
from sarsa_gym.agents.table import UNSEEN, Table
from sarsa_gym.core import checks
from sarsa_gym.core.files import PathLike
from sarsa_gym.core.protocol import Floats, Step
from sarsa_gym.core.stream import Stream
from sarsa_gym.spaces import descriptions

ALGORITHMS: dict[str, type["Agent"]] = {}
# Branch 0 of a seed is the stream that `env.reset(seed=seed)` takes, so the agent avoids it.
LEARNING_BRANCH, PREDICTION_BRANCH = 1, 2


class Agent:
    """A table of action values, and the rule that learns it.

    A subclass gives its name as `algorithm=`, and its Rule as `rule_type`.

    Args:
        env: Any env with discrete spaces. Only its spaces, `reset` and `step` are used.
        alpha: The step size, as a number or a schedule. By default it falls as noise shows.
        gamma: The discount.
        epsilon: The chance of a random legal action. By default it falls with experience.
        temperature: Explores by softmax, in place of `epsilon`.
        initial_q: One value for the whole table, or a table to start from.
        ties: Whether learning takes a "random" best action or the "first".
        use_action_mask: Whether to obey `info["action_mask"]`.
        n_steps: How many rewards to see before bootstrapping.
        seed: Fixes the whole run, the env's randomness included. None draws one.
        **own: The settings that the algorithm adds.
    """

    algorithm: ClassVar[str]
    rule_type: ClassVar[type[Rule]]
    n_step_rule_type: ClassVar[type[Rule] | None] = None
    settings_type: ClassVar[type[Settings]] = Settings

    notes: dict[str, Any]  # Yours to fill with JSON data. It is saved with the agent.
    _env: gym.Env[Any, Any] | None

    def __init_subclass__(cls, algorithm: str | None = None) -> None:
        cls.algorithm = algorithm or cls.__name__
        ALGORITHMS[cls.algorithm] = cls

    def __init__(
        self,
        env: gym.Env[Any, Any],
        *,
        alpha: float | Schedule | None = None,
        gamma: float = Settings.gamma,
        epsilon: float | Schedule | None = None,
        temperature: float | Schedule | None = None,
        initial_q: ArrayLike = Settings.initial_q,
        ties: Literal["random", "first"] = Settings.ties,
        use_action_mask: bool = Settings.use_action_mask,
        n_steps: int = Settings.n_steps,
        seed: int | None = None,
        **own: Any,
    ) -> None:
        settings = self.make_settings(
            alpha=alpha,
            gamma=gamma,
            epsilon=epsilon,
            temperature=temperature,
            initial_q=initial_q,
            ties=ties,
            use_action_mask=use_action_mask,
            n_steps=n_steps,
            **own,
        )
        self._set_up(descriptions.describe_env(env), settings, checks.seed(seed))
        self._env = env

    @classmethod
    def make_settings(cls, **given: Any) -> Settings:
        """Return checked settings for this algorithm."""
        known = [field.name for field in dataclasses.fields(cls.settings_type)]
        checks.names(f"{cls.__name__} setting", given, known)
        settings = cls.settings_type(**given)
        if settings.n_steps > 1 and not cls.n_step_rule_type:
            raise ValueError(f"{cls.__name__} has no n-step form; leave n_steps at 1, or use Sarsa")
        return settings

    def make_rule(self, **parts: Any) -> Rule:
        """Return the rule, given the fields of `Rule` itself. Override it to add more."""
        if self.settings.n_steps > 1 and self.n_step_rule_type:
            parts["trail"] = Trail.with_room_for(self.settings.n_steps)
            return self.n_step_rule_type(**parts)
        return self.rule_type(**parts)

    @property
    def settings(self) -> Settings:
        """The settings, which are fixed once the agent is made."""
        return self._settings

    @property
    def seed(self) -> int:
        """The seed that repeats this run."""
        return self._seed

    @property
    def steps(self) -> int:
        """How many steps it has learned from in all."""
        return self.rule.clock.steps

    @property
    def episodes(self) -> int:
        """How many episodes it has finished in all."""
        return self.rule.clock.episodes

    @property
    def history(self) -> History:
        """The episodes of the latest `learn` call, even one that was interrupted."""
        return self._log.history()

    @property
    def env(self) -> gym.Env[Any, Any] | None:
        """The env that `learn` plays. Any other with the same spaces can take its place."""
        return self._env

    @env.setter
    def env(self, env: gym.Env[Any, Any]) -> None:
        self.check_env(env)
        self._env = env

    @property
    def q(self) -> Floats:
        """The table itself, states by actions. `observations` says what each row stands for."""
        return self.table.q

    @q.setter
    def q(self, values: ArrayLike) -> None:
        self.table.q[:] = values

    @property
    def observations(self) -> list[Any]:
        """The observation of each row of `q`."""
        codec = self.table.observations
        keys = map(codec.key_at, range(codec.size)) if self.table.dense else self.table.known
        return list(map(codec.member, keys))

    def q_values(self, observation: Any) -> Floats:
        """Return one observation's row of `q`, or the initial values if it has no row yet."""
        if (state := self.table.find(observation)) == UNSEEN:
            return np.full(self.table.n_actions, self.table.initial_q)
        row: Floats = self.table.values[state]
        return row

    def learn(
        self,
        *,
        episodes: int | None = None,
        steps: int | None = None,
        max_episode_steps: int | None = None,
        reset_options: dict[str, Any] | None = None,
        callback: Callable[[Self, History], object] | None = None,
        callback_every: int = 1,
        progress: bool = False,
    ) -> History:
        """Learn for a number of `episodes` or of `steps`. A later call carries on from this one.

        Args:
            episodes: One kind of budget.
            steps: The other kind. Its end truncates the episode under way.
            max_episode_steps: Truncates longer episodes, as a time limit does.
            reset_options: Passed to each `env.reset`.
            callback: Called as `callback(agent, history)`. Returning False stops the learning.
            callback_every: The number of episodes between calls of `callback`.
            progress: Whether to show a progress bar.
        """
        budget = Budget.checked(episodes, steps, max_episode_steps)
        every = checks.integer("callback_every", callback_every)
        if callback is not None and not callable(callback):
            raise TypeError(f"callback must be a function of (agent, history), got {callback!r}")
        self._log = log = Log.for_budget(budget.total)
        if self._env is None:
            raise ValueError(
                "this agent has no env to learn on; use load(path, env), or set agent.env"
            )
        binding = bind(self._env, self.table, self.settings.use_action_mask, reset_options)

        def carry_on() -> bool:
            binding.note_masks()
            answer = callback(self, log.history()) if callback else None
            return not (answer is False or answer is np.False_)

        with binding.applied_to(self.rule):
            loop = budget.loop(binding.task, self.rule, log)
            driver.play(loop, binding, carry_on if callback else None, every, progress=progress)
        return log.history()

    def predict(
        self,
        observation: Any,
        state: Any = None,
        episode_start: Any = None,
        deterministic: bool = True,
        action_masks: Any = None,
    ) -> tuple[Any, None]:
        """Return (action, None) for one observation, or (actions, None) for a batch.

        The action is the first best legal one or, if not `deterministic`, a draw from the exploring
        policy. With no mask given, the last one seen in that state applies. `state` and
        `episode_start` are Stable-Baselines3's, and unused. It never changes what is learned.
        """
        states, batched = policy.find_states(self.table, observation)
        masks = action_masks if self.settings.use_action_mask else None
        values, legal = policy.rows_of(self.table, states, masks)
        if deterministic:
            actions = policy.greedy_policy(values, legal)
        else:
            actions = policy.sample(self.rule, self._prediction_rng, states, values, legal)
        if batched:
            return self.table.actions.members_at(actions), None
        return self.table.action(int(actions[0])), None

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return an exploring action. In a loop of your own, it opens each episode."""
        state = self.table.admit(observation)
        if action_mask is not None and self.settings.use_action_mask:
            note_mask(self.table.masks, state, action_mask)
        return self.table.action(self.rule.choose(state))

    def update(
        self,
        observation: Any,
        action: Any,
        reward: Any,
        next_observation: Any,
        terminated: bool,
        truncated: bool = False,
        *,
        action_mask: Any = None,
        next_action: Any = None,
    ) -> Any:
        """Learn from one step, and return the action to play next, or None if the episode is over.

        `action_mask` is the one that came with `next_observation`. Pass `next_action` if you have
        chosen it yourself.
        """
        table = self.table
        step = Step(
            table.admit(observation),
            table.action_index(action),
            read_reward(reward),
            table.admit(next_observation),
            0,
            _flag("terminated", terminated),
            _flag("truncated", truncated),
        )
        if action_mask is not None and self.settings.use_action_mask:
            note_next_mask(table.masks, step, action_mask)
        if next_action is not None:
            step.next_action, step.next_action_given = table.action_index(next_action), True
        if self.rule.trail.reached != step.state:  # The last episode was left unfinished.
            self.rule.trail.size = 0
        self.rule.trail.reached = step.next_state
        self.rule.observe(step)
        return None if terminated or truncated else table.action(step.next_action)

    def save(self, path: PathLike) -> None:
        """Write the agent to one `.npz` file. If that fails, an earlier file stays whole."""
        storage.write(path, storage.pack(self._state()))

    def check_env(self, env: Any) -> None:
        """Refuse an env whose spaces are not the agent's."""
        given = descriptions.describe_env(env)
        for role, ours, theirs in zip(
            ("observation", "action"), self.table.spaces, given, strict=True
        ):
            if ours != theirs:
                raise ValueError(
                    f"the env's {role} space is {descriptions.show(theirs)}, but the agent's is "
                    f"{descriptions.show(ours)}; use an env with the spaces that it was trained on"
                )

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.settings_type.__dataclass_fields__:
            raise AttributeError(
                f"{name} is fixed once the agent is made; to vary it, use a schedule"
            )
        super().__setattr__(name, value)

    def __repr__(self) -> str:
        return f"<{type(self).__name__}: {len(self.q):,} states, {self.steps:,} steps learned>"

    def __getstate__(self) -> tuple[dict[str, Any], Any]:
        return storage.pack(self._state()), self._env

    def __setstate__(self, state: tuple[dict[str, Any], Any]) -> None:
        arrays, env = state
        header = storage.header_of(arrays)
        settings = self.make_settings(**storage.settings_of(header, arrays))
        described = header["observation_space"], header["action_space"]
        self._set_up(described, settings, checks.seed(header["seed"]))
        storage.unpack(self._state(), header, arrays)
        self.notes = dict(header["notes"])
        if env is not None:
            self.env = env

    def _state(self) -> storage.State:
        return storage.State(
            self.algorithm,
            self.settings,
            self.seed,
            self.table,
            self.rule,
            self._prediction_rng,
            self.notes,
        )

    def _set_up(
        self,
        described: tuple[descriptions.Description, descriptions.Description],
        settings: Settings,
        seed: int,
    ) -> None:
        self._settings, self._seed, self._env = settings, seed, None
        self.table = table = Table(*described, settings.initial_q)
        rate = make_rate(settings.exploration, partial(table.add_counter, "state"))
        parts = rate, Stream(seed, LEARNING_BRANCH), np.zeros(table.n_actions).data
        explorer: Explorer = (
            EpsilonGreedy(*parts, settings.ties == "random")
            if settings.temperature is None
            else Softmax(*parts)
        )
        self.rule = self.make_rule(
            q=table.rows,
            legal=table.masks.legal,
            n_actions=table.n_actions,
            gamma=settings.gamma,
            alpha=make_rate(settings.step_size, partial(table.add_counter, "pair")),
            explorer=explorer,
            clock=Clock(),
            trail=Trail.with_room_for(0),
        )
        self._prediction_rng = Stream(seed, PREDICTION_BRANCH)
        self._log = Log.with_room_for(0)
        self.notes = {}


def _flag(name: str, value: Any) -> bool:
    return bool(value) if value in (0, 1) else checks.flag(name, value)


def algorithm_named(name: Any) -> type[Agent]:
    """Return the class for a name such as "expected_sarsa"."""
    checks.choice("algorithm", name, ALGORITHMS)
    return ALGORITHMS[name]


def load(path: PathLike, env: gym.Env[Any, Any] | None = None) -> Agent:
    """Return a saved agent. It predicts at once, and needs an `env` only to learn more."""
    with storage.reading(path) as arrays:
        cls = algorithm_named(storage.header_of(arrays)["algorithm"])
        agent = cls.__new__(cls)
        agent.__setstate__((arrays, None))
    if env is not None:
        agent.env = env
    return agent
