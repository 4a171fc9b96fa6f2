"""Any PettingZoo parallel environment as a BatchedTask."""

from importlib import import_module
from typing import Any

import numpy as np
from gymnasium import spaces

from redair.envs.task import Step
from redair.envs.vector_spec import AgentSpec, VectorSpec
from redair.sim.errors import InputError
from redair.sim.kernel import Floats, Ints


class OutsideTask:
    """`module` has a `parallel_env`, which is called with `options` once for each world."""

    def __init__(self, module: str, options: dict[str, Any], worlds: int, rng: np.random.Generator) -> None:
        self._module, self._options = module, options
        self._envs = [self._make() for _ in range(worlds)]
        self._episodes: list[tuple[int, list[dict[Any, Any]]]] = [(0, [])] * worlds
        """Each world's seed, and its actions since."""
        self._rng, env = rng, self._envs[0]
        self._agents = list(env.possible_agents)
        self.spec = VectorSpec(agents={str(agent): _describe(env, agent) for agent in self._agents})
        if len({bool(agent.choices) for agent in self.spec.agents.values()}) > 1:
            raise InputError(f"{module} mixes Discrete and Box actions; expected one kind for all agents")
        self.space, self.members = self.spec.space, len(self._agents)
        self.observations = np.stack([self.spec.pack({})] * worlds)
        self.reset(np.arange(worlds))

    def _make(self) -> Any:
        try:
            return import_module(self._module).parallel_env(**self._options)
        except (ImportError, AttributeError, TypeError, ValueError) as error:
            raise InputError(f"cannot make {self._module}.parallel_env: {error}") from None

    def __getstate__(self) -> dict[str, Any]:
        """Many environments pickle without their state, so each episode is played again instead."""
        return self.__dict__ | {"_envs": []}

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__ = state
        for seed, steps in self._episodes:
            self._envs.append(env := self._make())
            env.reset(seed=seed)
            for actions in steps:
                env.step(actions)

    def _pack(self, observations: dict[Any, Any]) -> Floats:
        return self.spec.pack({str(agent): observations[agent] for agent in self._agents if agent in observations})

    def reset(self, rows: Ints) -> None:
        self.observations = self.observations.copy()
        for row in rows:
            self._episodes[row] = (seed := int(self._rng.integers(2**31))), []
            self.observations[row] = self._pack(self._envs[row].reset(seed=seed)[0])

    def step(self, actions: Floats | Ints) -> Step:
        self.observations = np.zeros_like(self.observations)
        rewards, terminated = np.zeros((*actions.shape[:2], 1)), np.ones(actions.shape[:2], bool)
        for row, env in enumerate(self._envs):
            if not env.agents:
                continue
            wanted = self.spec.unpack(actions[row])
            self._episodes[row][1].append({agent: wanted[str(agent)] for agent in env.agents})
            observations, earned, ended, _, _ = env.step(self._episodes[row][1][-1])
            self.observations[row] = self._pack(observations)
            rewards[row, :, 0] = [np.sum(earned.get(agent, 0)) for agent in self._agents]
            terminated[row] = [ended.get(agent, agent not in env.agents) for agent in self._agents]
        stopped = np.array([not env.agents for env in self._envs])
        return Step(self.observations, rewards, 1.0, terminated, stopped & ~terminated.all(axis=1))


def _describe(env: Any, agent: Any) -> AgentSpec:
    seen, acted = env.observation_space(agent), env.action_space(agent)
    if not isinstance(seen, spaces.Box | spaces.Discrete | spaces.MultiBinary | spaces.MultiDiscrete):
        raise InputError(f"agent {agent} observes a {type(seen).__name__}; expected an array of numbers")
    size = int(np.prod(seen.shape or ()))
    if isinstance(acted, spaces.Discrete) and acted.start == 0:
        return AgentSpec(observation_size=size, choices=int(acted.n))
    if isinstance(acted, spaces.Box) and acted.is_bounded() and len(acted.shape) == 1:
        return AgentSpec(observation_size=size, low=tuple(acted.low.tolist()), high=tuple(acted.high.tolist()))
    raise InputError(f"agent {agent} acts in {acted}; expected a Discrete from 0, or a flat, bounded Box")
