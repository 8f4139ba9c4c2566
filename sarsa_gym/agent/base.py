"""How an agent is put together, and the hooks by which an algorithm chooses its parts."""

import dataclasses
from collections.abc import Callable
from typing import Any, ClassVar, Literal, Self, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from sarsa_gym.agent import assembly, representation
from sarsa_gym.agent.predictor import Predictor
from sarsa_gym.agent.saving import storage
from sarsa_gym.agent.settings import Settings
from sarsa_gym.exploration.explorers import EpsilonGreedy, Explorer, Softmax
from sarsa_gym.kernels.fields import is_ours
from sarsa_gym.kernels.registry import StateRegistry
from sarsa_gym.kernels.stream import Stream
from sarsa_gym.learner.learner import LEARNING_BRANCH, PREDICTION_BRANCH, Learner
from sarsa_gym.learner.rule import Rule
from sarsa_gym.runner.encoders import Encoder, RowEncoder
from sarsa_gym.runner.history import EpisodeRecorder
from sarsa_gym.runner.own_loop import OwnLoop
from sarsa_gym.runner.runner import Runner
from sarsa_gym.schedules.formulas import Schedule
from sarsa_gym.schedules.rates import Clock, make_rate
from sarsa_gym.spaces import descriptions
from sarsa_gym.spaces.descriptions import Description
from sarsa_gym.spaces.numbering import Actions
from sarsa_gym.util import checks
from sarsa_gym.util.wrappers import Env, Space, VectorEnv
from sarsa_gym.values.credit import Credit, NSteps
from sarsa_gym.values.features.base import FeatureSettings
from sarsa_gym.values.protocol import ValueFunction
from sarsa_gym.values.returns import LAMBDA
from sarsa_gym.values.table import Table

AnyEnv: TypeAlias = Env | VectorEnv


class BaseAgent:
    """Makes and holds the settings, the value function, the learner and the runner."""

    algorithm: ClassVar[str]
    rule_type: ClassVar[type[Rule]] = Rule
    explorer_type: ClassVar[type[Explorer] | None] = None
    table_type: ClassVar[type[Table]] = Table
    takes_n_steps: ClassVar[bool] = False
    solves_logs: ClassVar[bool] = False  # Whether its goal is the best discounted return.
    unused_settings: ClassVar[tuple[str, ...]] = ()
    settings_type: ClassVar[type[Settings]] = Settings

    notes: dict[str, Any]  # Yours to fill with JSON data. It is saved with the agent.
    logs: dict[str, int]  # The steps learned from each log, by its digest.
    learner: Learner  # The kernel that joins the explorer to the rule.
    runner: Runner
    _env: AnyEnv | None
    _rewarded: bool

    def __init__(
        self,
        env: AnyEnv | None = None,
        *,
        alpha: float | Schedule | None = None,
        gamma: float | None = None,
        epsilon: float | Schedule | None = None,
        temperature: float | Schedule | None = None,
        initial_q: ArrayLike = Settings.initial_q,
        ties: Literal["random", "first"] = Settings.ties,
        use_action_mask: bool = Settings.use_action_mask,
        n_steps: int = Settings.n_steps,
        planning_steps: int = Settings.planning_steps,
        features: FeatureSettings | Callable[..., ArrayLike] | Literal["table"] | None = None,
        seed: int | None = None,
        observation_space: Space | None = None,
        action_space: Space | None = None,
        **own: Any,
    ) -> None:
        if env is None and observation_space is not None and action_space is not None:
            spaces = descriptions.describe_both(observation_space, action_space)
        elif env is None or observation_space is not None or action_space is not None:
            raise TypeError("give an env, or else both observation_space and action_space")
        else:
            spaces = descriptions.describe_env(env)
        given = {
            "alpha": alpha,
            "gamma": self.settings_type.gamma if gamma is None else gamma,
            "epsilon": epsilon,
            "temperature": temperature,
            "initial_q": initial_q,
            "ties": ties,
            "use_action_mask": use_action_mask,
            "n_steps": n_steps,
            "planning_steps": planning_steps,
            "features": features,
            **own,
        }
        settings = self.make_settings(**given)
        chose = epsilon, temperature, self.explorer_type, own.get("trace")
        if chosen := representation.default_features(
            spaces[0],
            settings,
            self._needs_table(settings),
            textbook=any(each is not None for each in chose) or not self.rule_type.per_action,
            own=not (is_ours(self.rule_type) and is_ours(type(self).make_rule)),
        ):
            settings = self.make_settings(**given | {"features": chosen})
        self._set_up(spaces, settings, checks.seed(seed))
        self._env = env

    @classmethod
    def make_settings(cls, **given: Any) -> Settings:
        """Return checked settings for this algorithm."""
        known = [field.name for field in dataclasses.fields(cls.settings_type)]
        checks.names(f"{cls.__name__} setting", given, known)
        settings = cls.settings_type(**given)
        if settings.n_steps > 1 and not cls.takes_n_steps:
            raise ValueError(f"{cls.__name__} has no n-step form; leave n_steps at 1, or use Sarsa")
        for name in (
            *cls.unused_settings,
            *(("epsilon", "temperature") if cls.explorer_type else ()),
        ):
            usual = getattr(cls.settings_type, name)
            if not np.array_equal(given.get(name, usual), usual):
                raise ValueError(f"{cls.__name__} has no use for {name}; leave it out")
        return settings

    def make_rule(self, **parts: Any) -> Rule:
        """Return the rule, given the fields of `Rule` itself. Override it to add more."""
        return assembly.with_settings(self.rule_type, self.settings, parts)

    def make_explorer(self, **parts: Any) -> Explorer:
        """Return the explorer, given the fields of `Explorer` itself."""
        settings = self.settings
        if self.explorer_type:
            return assembly.with_settings(self.explorer_type, settings, parts)
        if settings.adaptive and settings.exploration is None:
            return assembly.soft_covering(settings, self._values, self._clock, parts)
        random_ties = settings.ties == "random"
        if settings.exploration is None:
            return assembly.default_explorer(settings, self.rule_type, parts)
        rate = make_rate(settings.exploration, self._clock, by_pair=False)
        if settings.temperature is not None:
            return Softmax(**parts, rate=rate)
        return EpsilonGreedy(**parts, rate=rate, random_ties=random_ties)

    def make_credit(self, values: ValueFunction) -> Credit:
        """Return the kernel that decides which pairs learn from a target."""
        gamma, n_steps = self.settings.gamma, self.settings.n_steps
        if self.settings.adaptive and n_steps == 1:
            return assembly.lambda_returns(self, values, LAMBDA)
        return Credit(values) if n_steps == 1 else NSteps(values, gamma=gamma, most=n_steps)

    @property
    def rule(self) -> Rule:
        """The rule, with any state that it has added."""
        self.runner.registry.recall()
        return self.learner.rule

    @property
    def explorer(self) -> Explorer:
        """What picks the actions while it learns."""
        return self.rule.explorer

    @property
    def values(self) -> ValueFunction:
        """The table or the linear function. `q`, `weights` and `q_values` read it."""
        return self._values

    @property
    def encoder(self) -> Encoder:
        """What turns observations and masks into the value function's states."""
        return self.runner.encoder

    @property
    def has_table(self) -> bool:
        """Whether it has a table, and so `q`. Otherwise it has features, and `weights`."""
        return not self._settings.linear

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
    def env(self) -> AnyEnv | None:
        """The env that `learn` plays. Any other with the same spaces can take its place."""
        return self._env

    @env.setter
    def env(self, env: AnyEnv) -> None:
        if self.runner.busy:
            raise RuntimeError("the env cannot change during learn; set it between two calls")
        self.check_env(env)
        self._env = env

    def check_env(self, env: Any) -> None:
        """Refuse an env whose spaces are not the agent's."""
        given = descriptions.describe_env(env)
        if (names := self.encoder.log_names) and (names.states.names or names.actions.names):
            raise ValueError(
                "this agent numbered a log's names in its own way, so it fits no env; "
                "make an agent on the env, and have that learn from the log"
            )
        own = self.encoder.observations.space, self.encoder.actions.space
        for role, ours, theirs in zip(("observation", "action"), own, given, strict=True):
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

    def untaught(self) -> Self:
        """Return an agent with the same task, settings and seed, which has learned nothing."""
        twin = type(self).__new__(type(self))
        twin._set_up(
            (self.encoder.observations.space, self.encoder.actions.space), self.settings, self.seed
        )
        twin._env, twin.notes = self._env, dict(self.notes)
        twin.encoder.log_names = self.encoder.log_names
        return twin

    def __setattr__(self, name: str, value: Any) -> None:
        if name in self.settings_type.__dataclass_fields__:
            raise AttributeError(
                f"{name} is fixed once the agent is made; to vary it, use a schedule"
            )
        super().__setattr__(name, value)

    def _set_up(
        self, spaces: tuple[Description, Description], settings: Settings, seed: int
    ) -> None:
        """Make the value function, the explorer, the rule, and the runner with its encoder."""
        self._settings, self._seed, actions = settings, seed, Actions(spaces[1])
        state = StateRegistry(action=actions.size)
        self._clock = clock = state.hold("clock", Clock())
        rng = state.hold("rng", Stream(seed, LEARNING_BRANCH))
        alpha = make_rate(settings.step_size, clock, by_pair=True)
        self._values, self._observations = values, observations = assembly.make_values(
            spaces[0], actions, settings, alpha, state, self.table_type
        )
        self.learner = learner = assembly.make_learner(self, values, actions, clock, rng, state)
        self.runner = assembly.make_runner(
            learner, values, observations, actions, state, use_masks=settings.use_action_mask
        )
        if isinstance(self.encoder, RowEncoder):
            assembly.finish_table(self.encoder, state, settings.initial_q)
        self._own_loop = OwnLoop(self.encoder, learner.rule.credit, state)
        self._predictor = Predictor(learner, self.runner, Stream(seed, PREDICTION_BRANCH))
        self._recorder, self._rewarded = EpisodeRecorder.for_budget(0), False
        self._env, self._first_format, self.notes, self.logs = None, storage.VERSION, {}, {}

    def _needs_table(self, settings: Settings) -> str | None:
        """Name what keeps something for each state, if anything does."""
        kernels = self.rule_type, self.explorer_type
        return representation.what_needs_table(type(self).__name__, settings, *kernels)

    def _refresh(self) -> None:
        """Bring the values up to date, if they are only computed when someone looks."""
