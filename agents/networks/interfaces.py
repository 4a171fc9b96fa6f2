"""What the learners ask of a network."""

from abc import abstractmethod
from dataclasses import dataclass

from torch import Tensor, nn

from redair.envs.parts import Box, Choice
from redair.sim.errors import InputError
from redair.sim.settings import Settings


@dataclass(frozen=True)
class Shapes:
    observation: tuple[int, ...]
    """Of one row: (aircraft, ...)."""
    space: Box | Choice


class Critic(nn.Module):
    """A centralised action value, in two stages so that the state's part is computed once."""

    by_component = False
    """Whether it values each component of the reward apart."""

    def encode(self, observations: Tensor) -> Tensor:
        return observations

    def presence(self, observations: Tensor) -> Tensor | None:
        """(rows, aircraft, 1): 0 for padding, whose value must be 0. None where there is no padding."""
        return None

    @abstractmethod
    def value(self, observations: Tensor, encoded: Tensor, actions: Tensor, others: Tensor) -> Tensor:
        """(rows, aircraft or 1, components or 1). A choice comes one-hot.

        A critic for each aircraft takes that aircraft's action from `actions` and the rest from `others`.
        """


class Architecture(Settings):
    """A family of networks. Each learner asks for the ones that it needs."""

    def actor(self, shapes: Shapes) -> nn.Module:
        """Observations to (rows, aircraft, size): actions, or the logits of a choice."""
        raise InputError(f"{type(self).__name__} networks have no actor")

    def critic(self, shapes: Shapes) -> Critic:
        raise InputError(f"{type(self).__name__} networks have no critic")

    def state_value(self, shapes: Shapes) -> nn.Module:
        """Observations to (rows, aircraft, 1)."""
        raise InputError(f"{type(self).__name__} networks have no state value")

    def values(self, shapes: Shapes) -> nn.Module:
        """Observations to (rows, aircraft, choices) action values."""
        raise InputError(f"{type(self).__name__} networks have no action values")
