"""The agents of an outside environment, and their vectors to and from a network's padded arrays."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from pydantic import Field

from redair.envs.parts import Box, Choice, Observations
from redair.sim.errors import InputError, unknown
from redair.sim.settings import Settings


class AgentSpec(Settings):
    observation_size: int = Field(ge=1)
    choices: int = Field(default=0, ge=0)
    """0 for continuous actions, which have bounds."""
    low: tuple[float, ...] = ()
    high: tuple[float, ...] = ()


class VectorSpec(Settings):
    agents: dict[str, AgentSpec] = Field(min_length=1)

    @property
    def space(self) -> Box | Choice:
        """The largest of any agent's."""
        choices = max(agent.choices for agent in self.agents.values())
        return Choice(choices) if choices else Box(max(len(agent.low) for agent in self.agents.values()))

    def pack(self, observations: Mapping[str, Any]) -> Observations:
        """(agents, numbers), with zeros for the agents left out."""
        packed = np.zeros((len(self.agents), max(each.observation_size for each in self.agents.values())), np.float32)
        rows = {name: row for row, name in enumerate(self.agents)}
        for name, observation in observations.items():
            if name not in rows:
                raise InputError(unknown("agent", name, rows))
            values, size = np.ravel(observation), self.agents[name].observation_size
            if len(values) != size or not np.isfinite(values).all():
                got = f"{len(values)} numbers" if len(values) != size else "a number that is not finite"
                raise InputError(f"the observation of {name!r} has {got}; expected {size} finite ones")
            packed[rows[name], :size] = values
        return packed

    def unpack(self, actions: np.ndarray) -> dict[str, Any]:
        """Choices, or numbers from -1 to 1, as each agent's own action. An agent with fewer choices wraps round."""
        unpacked: dict[str, Any] = {}
        for action, (name, agent) in zip(actions, self.agents.items(), strict=True):
            if agent.choices:
                unpacked[name] = int(action) % agent.choices
            else:
                share = (np.clip(action[: len(agent.low)], -1, 1) + 1) / 2
                unpacked[name] = (agent.low + share * np.subtract(agent.high, agent.low)).astype(np.float32)
        return unpacked
