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
        self._members = {agent: member for member, agent in enumerate(self.possible_agents)}
        view = task.pilot.observer.own_view(task.observations[0], 0)
        shape, self._masked = view.shape, task.pilot.observer.legal(view) is not None
        self._observation_spaces = {
            agent: spaces.Box(-np.inf, np.inf, shape, np.float32) for agent in self.possible_agents
        }
        self._chooses, size = isinstance(task.space, Choice), task.space.size
        self._action_spaces: dict[str, spaces.Space[Any]] = {
            agent: spaces.Discrete(size) if self._chooses else spaces.Box(-1, 1, (size,), np.float32)
            for agent in self.possible_agents
        }
        self._idle = np.zeros((1, task.members), np.int64) if self._chooses else np.zeros((1, task.members, size))
        if vector_reward:
            self.reward_dim = task.step(self._idle).rewards.shape[-1]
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
        live, task, members = self.agents, self.task, self._members
        step = task.step(self._read(actions))
        if self._vector_reward:
            earned = list(step.rewards[0].astype(np.float32))
        else:
            weighted = (
                step.rewards if isinstance(step.weights, float) and step.weights == 1 else step.rewards * step.weights
            )
            earned = list(map(sum, weighted.tolist()[0]))
        observations, ended, out_of_time = self._observe(), step.terminated.tolist()[0], step.truncated.item()
        rewards, terminated, truncated = {}, {}, {}
        for agent in live:
            member = members[agent]
            rewards[agent], terminated[agent] = earned[member % len(earned)], ended[member]
            truncated[agent] = out_of_time and not ended[member]
        if out_of_time or True in ended:
            self.agents = [agent for agent in live if not (terminated[agent] or out_of_time)]
        return observations, rewards, terminated, truncated, self._infos(observations)

    def _read(self, actions: Mapping[str, Any]) -> np.ndarray:
        """Checked, and as the task takes them."""
        size, top = (1, self.task.space.size) if self._chooses else (self.task.space.size, math.inf)
        numbers: list[float] = [0] * (size * len(self._members))
        for agent in self.agents:
            action, at = np.asarray(actions.get(agent, np.nan)).ravel().tolist(), size * self._members[agent]
            fits = len(action) == size
            for place, value in enumerate(action if fits else (), at):
                fits = fits and (0 <= value < top if self._chooses else -top < value < top)
                numbers[place] = value if self._chooses or -1 <= value <= 1 else math.copysign(1, value)
            if not fits:
                expected = self._action_spaces[agent]
                raise InputError(f"the action of {agent} is {actions.get(agent)!r}; expected one in {expected}")
        return np.array(numbers, self._idle.dtype).reshape(self._idle.shape)

    def _infos(self, observations: Mapping[str, np.ndarray]) -> dict[str, dict[str, Any]]:
        if not self._masked:
            return {agent: {} for agent in observations}
        legal = self.task.pilot.observer.legal
        return {agent: {"action_mask": np.asarray(legal(view), np.int8)} for agent, view in observations.items()}

    def _observe(self) -> dict[str, np.ndarray]:
        if self.render_mode:
            self._history.append(self.task.simulator.world.entities[0].copy())
        view, row = self.task.pilot.observer.own_view, self.task.observations[0]
        return {agent: view(row, self._members[agent]) for agent in self.agents}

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
