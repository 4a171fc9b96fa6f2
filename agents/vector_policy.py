"""A policy file from an outside environment: observation vectors in, actions out."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from redair.agents.runtime import Model
from redair.envs.parts import Choice, Observations
from redair.sim.controller import Profile


class VectorPolicy:
    def __init__(self, model: Model) -> None:
        assert model.manifest.vectors is not None
        self.model, self.spec = model, model.manifest.vectors
        needs = [f"{agent.observation_size} numbers for {name}" for name, agent in self.spec.agents.items()]
        self.profile = Profile(model.manifest.summary, needs=("the Act call", *needs))

    def batch(self, observations: Observations) -> np.ndarray:
        """Actions as a BatchedTask takes them."""
        output = self.model.run(observations)[0]
        if not np.isfinite(output).all():
            raise FloatingPointError("the network's output is not finite")
        return output.argmax(axis=-1) if isinstance(self.spec.space, Choice) else output

    def act(self, observations: Mapping[str, Any]) -> dict[str, Any]:
        """By agent, as PettingZoo gives and takes them."""
        actions = self.spec.unpack(self.batch(self.spec.pack(observations)[None])[0])
        return {name: actions[name] for name in observations}
