"""The public face of every algorithm: checks arguments, and hands the work to kernel classes."""

import dataclasses
import threading
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self

import gymnasium as gym
import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.agents import prediction, registry, storage
from sarsa_gym.agents.own_loop import OwnLoop
from sarsa_gym.agents.parts import Parts
from sarsa_gym.agents.settings import Settings
from sarsa_gym.core import checks
from sarsa_gym.core.files import PathLike, replacing
from sarsa_gym.core.protocol import Floats
from sarsa_gym.learning.credit import Credit, NSteps
from sarsa_gym.learning.exploration import EpsilonGreedy, Explorer, Softmax
from sarsa_gym.learning.rates import make_rate
from sarsa_gym.learning.rule import Rule
from sarsa_gym.learning.schedules import Schedule
from sarsa_gym.learning.values import Table
from sarsa_gym.running.binding import bind
from sarsa_gym.running.budget import Budget
from sarsa_gym.running.engine import Engine, play
from sarsa_gym.running.history import History, Log
from sarsa_gym.spaces import descriptions


class Agent:
    """A table of action values, and the rule that learns it.

    A subclass gives its name as `algorithm=` and its Rule as `rule_type`. It may also set
    `explorer_type` and `settings_type`.

    Args:
        env: Any env with discrete spaces. Only its spaces, `reset` and `step` are used.
        alpha: The step size, as a number or a schedule. By default it falls as noise shows.
        gamma: The discount.
        epsilon: The chance of a random legal action. By default it falls with experience.
        temperature: Explores by softmax, in place of `epsilon`.
        initial_q: One value for the whole table, or a table to start from.
        ties: Whether learning takes a "random" best action or the "first".
        use_action_mask: Whether to obey the env's action masks.
        n_steps: How many rewards to see before bootstrapping.
        seed: Fixes the whole run, the env's randomness included. None draws one.
        **own: The settings that the algorithm adds.
    """

    algorithm: ClassVar[str]
    rule_type: ClassVar[type[Rule]]
    explorer_type: ClassVar[type[Explorer] | None] = None
    takes_n_steps: ClassVar[bool] = False
    settings_type: ClassVar[type[Settings]] = Settings

    notes: dict[str, Any]  # Yours to fill with JSON data. It is saved with the agent.
    _env: gym.Env[Any, Any] | None
    _learning: bool

    def __init_subclass__(cls, algorithm: str | None = None) -> None:
        cls.algorithm = algorithm or cls.__name__
        registry.register(cls)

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
        if settings.n_steps > 1 and not cls.takes_n_steps:
            raise ValueError(f"{cls.__name__} has no n-step form; leave n_steps at 1, or use Sarsa")
        if cls.explorer_type and (given.get("epsilon"), given.get("temperature")) != (None, None):
            raise ValueError(f"{cls.__name__} has its own explorer; give no epsilon or temperature")
        return settings

    def make_rule(self, **parts: Any) -> Rule:
        """Return the rule, given the fields of `Rule` itself. Override it to add more."""
        return self._parts.with_settings(self.rule_type, parts)

    def make_explorer(self, **parts: Any) -> Explorer:
        """Return the explorer, given the fields of `Explorer` itself."""
        settings = self.settings
        if self.explorer_type:
            return self._parts.with_settings(self.explorer_type, parts)
        rate = make_rate(settings.exploration, self._parts.clock, by_pair=False)
        if settings.temperature is not None:
            return Softmax(**parts, rate=rate)
        return EpsilonGreedy(**parts, rate=rate, random_ties=settings.ties == "random")

    def make_credit(self, values: Table) -> Credit:
        """Return the kernel that decides which pairs learn from a target."""
        gamma, n_steps = self.settings.gamma, self.settings.n_steps
        return Credit(values) if n_steps == 1 else NSteps(values, gamma=gamma, most=n_steps)

    @property
    def rule(self) -> Rule:
        """The rule, with any state that it has added."""
        self._parts.memory.recall()
        return self._parts.learner.rule

    @property
    def settings(self) -> Settings:
        """The settings, which are fixed once the agent is made."""
        return self._parts.settings

    @property
    def seed(self) -> int:
        """The seed that repeats this run."""
        return self._parts.seed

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
        if self._learning:
            raise RuntimeError("the env cannot change during learn; set it between two calls")
        self.check_env(env)
        self._env = env

    @property
    def q(self) -> Floats:
        """The table itself, states by actions. `observations` says what each row stands for.

        An action that no mask has allowed in a seen state reads -inf.
        """
        table: Floats = self._parts.values.q.array[: len(self._parts.states)]
        return table

    @q.setter
    def q(self, values: ArrayLike) -> None:
        self.q[:] = values

    @property
    def observations(self) -> list[Any]:
        """The observation of each row of `q`."""
        return self._parts.states.observation(range(len(self.q)))

    def q_values(self, observation: Any) -> Floats:
        """Return one observation's row of `q`, or the initial values if it has no row yet."""
        q, state = self.q, self._parts.states.find(observation)
        row: Floats = q[state] if state < len(q) else self._parts.values.initial[0].copy()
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
        if self._env is None:
            raise ValueError(
                "this agent has no env to learn on; use load(path, env), or set agent.env"
            )
        seat, log = self._parts.seat, Log.for_budget(budget.total)

        def carry_on() -> bool:
            answer = callback(self, log.history()) if callback else None
            return not (answer is False or answer is np.False_)

        with self._alone:
            if self._learning:
                raise RuntimeError("learn cannot be called from its own callback")
            try:
                self._learning, self._log = True, log
                self._own_loop.close_all()
                loop = bind(self._env, seat, budget, log, reset_options)
                loop.task.seed(seat.player.draw_env_seed())
                engine = Engine(self._env, seat, loop)
                asked = carry_on if callback else None
                play(engine, seat, budget, log, asked, every, progress=progress)
            finally:
                self._learning = False
                self._own_loop.close_all()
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
        return prediction.predict(
            self._parts, observation, action_masks, deterministic=deterministic
        ), None

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return an exploring action. In a loop of your own, it opens each episode."""
        with self._alone:
            return self._own_loop.act(observation, action_mask)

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
        chosen it yourself. Steps of several episodes may come mixed.
        """
        transition = observation, action, reward, next_observation, terminated, truncated
        with self._alone:
            return self._own_loop.update(transition, action_mask, next_action)

    def save(self, path: PathLike) -> None:
        """Write the agent to one `.npz` file. If that fails, an earlier file stays whole."""
        arrays = self.__getstate__()[0]
        with replacing(path) as file:
            np.savez(file, **arrays)

    def check_env(self, env: Any) -> None:
        """Refuse an env whose spaces are not the agent's."""
        given = descriptions.describe_env(env)
        for role, ours, theirs in zip(
            ("observation", "action"), self._parts.spaces, given, strict=True
        ):
            if ours != theirs:
                raise ValueError(
                    f"the env's {role} space is {descriptions.show(theirs)}, but the agent's is "
                    f"{descriptions.show(ours)}; use an env with the spaces that it was trained on"
                )
        if self._first_format == 1 and getattr(env, "metadata", {}).get("renumbered"):
            raise ValueError(
                "this agent is from sarsa_gym 0.1, which numbered this edge list's states or "
                "actions as they first appear, and they now keep their own numbers; train a new "
                "agent, or put a letter before each name (s0, s1) to get the old order back"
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
        facts = {"algorithm": self.algorithm, "notes": self.notes}
        facts["first_format"] = self._first_format
        return storage.pack(self._parts, self._own_loop, **facts), self._env

    def __setstate__(self, state: tuple[dict[str, Any], Any]) -> None:
        arrays, env = state
        header = storage.header_of(arrays)
        spaces = header["observation_space"], header["action_space"]
        self._set_up(spaces, self.make_settings(**header["settings"]), checks.seed(header["seed"]))
        storage.unpack(self._parts, self._own_loop, header, arrays)
        self.notes, self._first_format = dict(header["notes"]), header.get("first_format", 1)
        if env is not None:
            self.env = env

    def _set_up(self, spaces: Any, settings: Settings, seed: int) -> None:
        self._parts = Parts(spaces, settings, seed)
        self._parts.assemble(self)
        self._own_loop, self._alone = OwnLoop(self._parts.seat), _OneThread()
        self._env, self._learning, self._first_format = None, False, storage.VERSION
        self._log, self.notes = Log.with_room_for(0), {}


class _OneThread:
    """Refuses a second thread, whose steps would be lost."""

    def __init__(self) -> None:
        self._lock = threading.RLock()

    def __enter__(self) -> None:
        if not self._lock.acquire(blocking=False):
            raise RuntimeError(
                "another thread is learning on this agent; give each thread an agent of its own"
            )

    def __exit__(self, *exception: object) -> None:
        self._lock.release()


def parts_of(agent: Agent) -> Parts:
    """Return an agent's insides, for the rest of this package."""
    return agent._parts


def load(path: PathLike, env: gym.Env[Any, Any] | None = None) -> Agent:
    """Return a saved agent. It predicts at once, and needs an `env` only to learn more."""
    with storage.reading(path) as arrays:
        cls = registry.algorithm_named(storage.header_of(arrays)["algorithm"])
        agent = cls.__new__(cls)
        agent.__setstate__((arrays, None))
    if env is not None:
        agent.env = env
    return agent
