"""One world of a task as a PettingZoo parallel environment, and as a Gymnasium one for a lone aircraft."""

import math
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from redair.envs.parts import Choice
from redair.envs.task import Task
from redair.sim.errors import InputError
from redair.sim.kernel import Records

MakeTask = Callable[[np.random.Generator], Task]
_RENDERING = {"render_modes": ["rgb_array"], "render_fps": 20}


class ParallelTask(ParallelEnv):  # type: ignore[misc]
    """With `vector_reward`, a reward is an array in `reward_space`, as in MOMAland. Otherwise it is a float."""

    def __init__(self, name: str, make: MakeTask, vector_reward: bool, render_mode: str | None) -> None:
        if render_mode not in (None, "rgb_array"):
            raise InputError(f"render_mode is {render_mode!r}; expected None or 'rgb_array'")
        self.metadata, self.render_mode = {"name": name, **_RENDERING}, render_mode
        self._make, self._vector_reward = make, vector_reward
        self.task = task = make(np.random.default_rng())
        self.possible_agents = task.scenario.ids()[: task.members]
        self.agents: list[str] = []
        self._history: list[Records] = []
        shape = task.pilot.observer.own_view(task.observations[0], 0).shape
        self._observation_spaces = {
            agent: spaces.Box(-np.inf, np.inf, shape, np.float32) for agent in self.possible_agents
        }
        self._chooses, size = isinstance(task.space, Choice), task.space.size
        self._action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(size) if self._chooses else spaces.Box(-1, 1, (size,), np.float32)
            for agent in self.possible_agents
        }
        self._actions = np.zeros((1, task.members), np.int64) if self._chooses else np.zeros((1, task.members, size))
        if vector_reward:
            self.reward_dim = task.step(self._actions).rewards.shape[-1]
            self._reward_space = spaces.Box(-np.inf, np.inf, (self.reward_dim,), np.float32)

    def observation_space(self, agent: str) -> spaces.Box:
        return self._observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space[Any]:
        return self._action_spaces[agent]

    def reward_space(self, agent: str) -> spaces.Box:
        return self._reward_space

    def reset(
        self, seed: int | None = None, options: Mapping[str, Any] | None = None
    ) -> tuple[dict[str, np.ndarray], dict[str, dict[str, Any]]]:
        if seed is None:
            self.task.reset(np.arange(1))
        else:
            self.task = self._make(np.random.default_rng(seed))
        absent = self.task.scenario.finished(self.task.simulator.world, self.task.team.members)
        self.agents = [
            each for member, each in enumerate(self.possible_agents) if absent is None or not absent[0, member]
        ]
        self._history = []
        observations = self._observe()
        return observations, self._infos(observations)

    def step(self, actions: Mapping[str, Any]) -> tuple[dict[str, Any], ...]:
        if not self.agents:
            raise InputError("the episode is over or has not begun; call reset() first")
        live = [(member, agent) for member, agent in enumerate(self.possible_agents) if agent in self.agents]
        size = self._actions[0, 0].size
        for member, agent in live:
            action, space = np.asarray(actions.get(agent, np.nan)), self._action_spaces[agent]
            fits = action.size == size and all(map(math.isfinite, action.ravel().tolist()))
            if not fits or (self._chooses and not 0 <= action.item() < self.task.space.size):
                raise InputError(f"the action of {agent} is {actions.get(agent)!r}; expected one in {space}")
            self._actions[0, member] = action.item() if self._chooses else action
        step = self.task.step(self._actions if self._chooses else self._actions.clip(-1, 1))
        if self._vector_reward:
            earned = list(step.rewards[0].astype(np.float32))
        else:
            earned = (step.rewards * step.weights)[0].sum(axis=-1).tolist()
        observations, ended, truncated = self._observe(), step.terminated[0].tolist(), bool(step.truncated[0])
        self.agents = [agent for member, agent in live if not (ended[member] or truncated)]
        return (
            observations,
            {agent: earned[member % len(earned)] for member, agent in live},
            {agent: ended[member] for member, agent in live},
            {agent: truncated and not ended[member] for member, agent in live},
            self._infos(observations),
        )

    def _infos(self, observations: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
        masks = {agent: self.task.pilot.observer.legal(view) for agent, view in observations.items()}
        return {agent: {} if mask is None else {"action_mask": mask.astype(np.int8)} for agent, mask in masks.items()}

    def _observe(self) -> dict[str, np.ndarray]:
        if self.render_mode:
            self._history.append(self.task.simulator.world.entities[0].copy())
        view, row = self.task.pilot.observer.own_view, self.task.observations[0]
        return {agent: view(row, member) for member, agent in enumerate(self.possible_agents) if agent in self.agents}

    def render(self) -> np.ndarray | None:
        if not self._history:
            return None
        from redair.envs.drawing import rgb_array  # Matplotlib takes half a second to import.

        return rgb_array(self._history)


class SingleAgent(gymnasium.Env[np.ndarray, Any]):
    """With a vector reward it has `reward_space` and `reward_dim`, as in MO-Gymnasium."""

    metadata: ClassVar[dict[str, Any]] = _RENDERING  # type: ignore[misc]

    def __init__(self, parallel: ParallelTask) -> None:
        if len(parallel.possible_agents) != 1:
            raise InputError(f"a Gymnasium environment flies one aircraft, not {len(parallel.possible_agents)}")
        self._parallel, self._agent, self.render_mode = parallel, parallel.possible_agents[0], parallel.render_mode
        self.observation_space = parallel.observation_space(self._agent)
        self.action_space = parallel.action_space(self._agent)
        if hasattr(parallel, "reward_dim"):
            self.reward_dim, self.reward_space = parallel.reward_dim, parallel.reward_space(self._agent)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[np.ndarray, dict[str, Any]]:
        super().reset(seed=seed)
        observations, infos = self._parallel.reset(seed)
        return observations[self._agent], infos[self._agent]

    def step(self, action: Any) -> tuple[np.ndarray, Any, bool, bool, dict[str, Any]]:
        observation, reward, terminated, truncated, info = (
            each[self._agent] for each in self._parallel.step({self._agent: action})
        )
        return observation, reward, terminated, truncated, info

    def render(self) -> Any:
        return self._parallel.render()
