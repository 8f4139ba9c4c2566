"""The public face of every algorithm, and its ways to learn: on an env, from a log, or by hand."""

import warnings
from collections.abc import Callable, Mapping
from contextlib import nullcontext
from functools import partial
from typing import Any, Self

import gymnasium as gym
import numpy as np

from sarsa_gym.agent import offline, policy, registry
from sarsa_gym.agent.inspection import InspectableAgent
from sarsa_gym.agent.persistence import SavableAgent
from sarsa_gym.agent.recording import recording_of
from sarsa_gym.kernels.fields import is_ours
from sarsa_gym.logs.ends import Ends
from sarsa_gym.logs.log import Log
from sarsa_gym.logs.names import NOTE, LogNames
from sarsa_gym.logs.reader import read
from sarsa_gym.logs.spaces import is_measured
from sarsa_gym.runner import training
from sarsa_gym.runner.budget import Budget
from sarsa_gym.runner.history import EpisodeRecorder, History
from sarsa_gym.runner.logs import Recording
from sarsa_gym.runner.narration import Update, narrating
from sarsa_gym.runner.sources import EnvSource
from sarsa_gym.util import checks
from sarsa_gym.util.wrappers import Info


class Agent(InspectableAgent, SavableAgent):
    """An encoder, a value function, a rule and an explorer, which one runner drives.

    A subclass gives its name as `algorithm=` and its Rule as `rule_type`. It may also set
    `explorer_type` and `settings_type`.

    Args:
        env: An env or a vector env. Only its spaces, `reset` and `step` are used.
        alpha: The step size, as a number or a schedule. By default it is large at first, and
            smaller where rewards are noisy.
        gamma: The discount, by default 0.99.
        epsilon: Explores by this chance of a random legal action. By default there is no such
            chance: some episodes are greedy, and the others seek out what has been tried least.
        temperature: Explores by softmax, in place of `epsilon`.
        initial_q: One value for the whole table, or a table to start from.
        ties: Whether learning takes a "random" best action or the "first".
        use_action_mask: Whether to obey the env's action masks.
        n_steps: How many rewards to see before bootstrapping.
        planning_steps: How many remembered steps to replay after each real one, as Dyna does.
        features: "table", a function from an observation to a vector, `Features` or `Tiles`. By
            default, a small space or a `Discrete` gets a table, and any other `AdaptiveTiles`.
        seed: Fixes the whole run, the env's randomness included. None draws one.
        observation_space: With `action_space`, it stands in for `env`, for logs and own loops.
        action_space: See `observation_space`.
        **own: The settings that the algorithm adds.
    """

    def __init_subclass__(cls, algorithm: str | None = None, abstract: bool = False) -> None:
        cls.algorithm = algorithm or cls.__name__
        if not abstract:
            registry.register(cls.algorithm, cls)

    @property
    def history(self) -> History:
        """The episodes of the latest `learn` call, even one that was interrupted."""
        return self._recorder.history()

    def learn(
        self,
        *,
        episodes: int | None = None,
        steps: int | None = None,
        max_episode_steps: int | None = None,
        reset_options: Info | None = None,
        callback: Callable[[Self, History], object] | None = None,
        callback_every: int | None = None,
        callback_steps: int | None = None,
        on_update: Callable[[Update], object] | None = None,
        progress: bool = False,
    ) -> History:
        """Learn for a number of `episodes` or of `steps`. A later call carries on from this one.

        On a vector env, an env that has spent its share of the budget plays on unrecorded.

        Args:
            episodes: One kind of budget.
            steps: The other kind. Its end truncates the episode under way.
            max_episode_steps: Truncates longer episodes, as a time limit does.
            reset_options: Passed to each `env.reset`.
            callback: Called as `callback(agent, history)`. Returning False stops the learning. In
                mid-episode, it can `evaluate` only on a second env, or a compiled one.
            callback_every: The number of episodes between calls of `callback`, by default 1.
            callback_steps: The number of steps between them, in place of `callback_every`.
            on_update: Called with each `Update`; try `print`. Learning is then not compiled.
            progress: Whether to show a progress bar.
        """
        budget = Budget.checked(episodes, steps, max_episode_steps)
        every = training.intervals(callback_every, callback_steps)
        for name, function in ("callback", callback), ("on_update", on_update):
            if function is not None and not callable(function):
                raise TypeError(f"{name} must be a function, got {function!r}")
        if on_update and "alpha" in self.unused_settings:
            raise ValueError(f"{type(self).__name__} makes no updates to show; leave on_update out")
        if (env := self._env) is None:
            raise ValueError(
                "this agent has no env to learn on; use load(path, env), or set agent.env"
            )
        lanes = env.num_envs if isinstance(env, gym.vector.VectorEnv) else 1
        with (
            self.runner.session(partial(self._own_loop.close_all, lanes)),
            narrating(self.runner, on_update) if on_update else nullcontext(self.runner) as runner,
        ):
            self._recorder = EpisodeRecorder.for_budget(budget.total)
            seed = self.learner.draw_env_seed()
            source = EnvSource(env, runner, budget, self._recorder, reset_options, seed)
            call = partial(callback, self) if callback else None
            training.play(runner, source, budget, self._recorder, call, every, progress=progress)
            for step in source.unplayed():  # The callback has stopped it in mid-episode.
                self.learner.cut_off(step)
        self._warn_if_unrewarded()
        return self.history

    def learn_from(
        self,
        transitions: Any,
        *,
        columns: Mapping[str, str] | None = None,
        ends: Ends = None,
        passes: int | None = None,
    ) -> None:
        """Learn from recorded steps. A bad row stops it before it starts.

        With its usual settings, it ends with the best policy that the log supports. Given a step
        size, an exploration rate or `passes`, it makes its own updates, row by row.

        Args:
            transitions: A CSV file's path, a data frame, a dict of arrays, records, named tuples,
                a Minari dataset, or rows of (observation, action, reward, next_observation,
                terminated) with an optional truncated.
            columns: Maps the log's column names to ours, as in `{"from": "state"}`.
            ends: With no terminated column: "last" if each episode's last row is an end, "never",
                or a list of the final states.
            passes: How many times to go through the rows.
        """
        passes = None if passes is None else checks.integer("passes", passes)
        text = self.encoder.observations.space["space"] == "Text"
        log = read(transitions, columns, ends, text=text)
        names = policy.names_of(self.encoder, self._env)
        recording = recording_of(log.learnable(), self.encoder, names)
        solves = self.solves_logs and is_ours(self.rule_type) and not passes
        solves = solves and offline.has_usual_settings(self.settings)
        with self.runner.session(self._own_loop.close_all):
            recording, before, digest = self._arranged(recording), self.steps, log.digest()
            try:
                offline.teach(
                    self.runner,
                    recording,
                    gamma=self.settings.gamma,
                    passes=passes,
                    solves=solves,
                    keeps_to_log=names.from_log,
                )
            finally:
                self.logs[digest] = self.logs.get(digest, 0) + self.steps - before

    @classmethod
    def from_log(
        cls,
        path: Any,
        *,
        columns: Mapping[str, str] | None = None,
        ends: Ends = None,
        passes: int | None = None,
        **settings: Any,
    ) -> Self:
        """Return an agent that has learned from a log, and speaks of its states and actions.

        `path` is anything that `learn_from` takes, and `settings` are the agent's.
        """
        agent = cls.for_log(log := read(path, columns, ends), **settings)
        agent.learn_from(log, passes=passes)
        return agent

    @classmethod
    def for_log(cls, log: Log, **settings: Any) -> Self:
        """Return a new agent whose spaces just hold a log that has been read."""
        make, features = partial(cls, **settings), settings.get("features")
        if features is None and not log.spaces and is_measured(log):
            probe = make(observation_space=(one := gym.spaces.Discrete(1)), action_space=one)
            offline.refuse_table(probe._needs_table(probe.settings))
        states, actions = offline.spaces_for(log, make, features)
        agent = make(observation_space=states.space, action_space=actions.space)
        agent.encoder.log_names = names = LogNames(states.names, actions.names)
        agent.notes[NOTE] = names.to_data()
        return agent

    def act(self, observation: Any, action_mask: Any = None) -> Any:
        """Return an exploring action. In a loop of your own, it opens each episode."""
        return self.runner.call(self._own_loop.act, observation, action_mask)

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
        return self.runner.call(self._own_loop.update, transition, action_mask, next_action)

    def _arranged(self, recording: Recording) -> Recording:
        return recording

    def _warn_if_unrewarded(self) -> None:
        history = self.history
        self._rewarded = self._rewarded or bool(history.returns.any())
        if self._rewarded or history.lengths.sum() < 1000:
            return
        learned = self._table("q")[0].q.array if self.has_table else self.weights
        if not np.any(self.settings.initial_q) and learned.any(where=learned != -np.inf):
            return
        if not (self.has_table or self.settings.adaptive):
            advice = "features rarely find a distant goal, so reward progress towards it"
        elif self.settings.exploration is not None:
            advice = (
                "leave out epsilon and temperature, as the default exploration searches further"
            )
        else:
            advice = "give it more steps, and see that an episode is long enough to reach one"
        warnings.warn(
            f"no reward has been seen, so nothing has been learned; {advice}", stacklevel=3
        )
