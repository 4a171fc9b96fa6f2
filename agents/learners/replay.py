"""Experience replay: n-step transitions in a ring, drawn evenly or by priority."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from torch import Tensor

from redair.agents.learners.devices import tensor
from redair.envs.parts import Observations
from redair.envs.task import Step
from redair.sim.kernel import Floats, Ints, kernel

_FETCHED_BYTES = 2**19


@dataclass(slots=True)
class Batch:
    observations: Tensor
    actions: Tensor
    returns: Tensor
    """(rows, members or 1, components): the weighted, discounted rewards up to `later`."""
    later: Tensor
    discounts: Tensor
    """(rows, members or 1, 1): what the value of `later` counts for. 0 once a return has ended."""


class Replay:
    """A transition looks up to `steps` ahead, and never past the end of its episode."""

    def __init__(self, capacity: int, steps: int, discount: float, reward_scale: float) -> None:
        self.capacity, self.size = capacity, 0
        self._steps, self._discount, self._reward_scale = steps, discount, reward_scale
        self._recent: deque[tuple[Observations, np.ndarray, Floats, Step]] = deque(maxlen=steps)
        self._columns: list[np.ndarray] = []
        self._next = 0

    def add(self, observations: Observations, actions: np.ndarray, step: Step) -> Ints:
        """Returns the places that were written."""
        self._recent.append((observations, actions, step.rewards * step.weights * self._reward_scale, step))
        if len(self._recent) < self._steps:
            return np.arange(0)
        observations, actions, rewards, first = self._recent[0]
        returns, later = np.zeros(rewards.shape), first.observations.copy()
        discounts, going = np.ones((*rewards.shape[:2], 1)), np.ones(len(rewards), bool)
        for _, _, rewards, step in self._recent:
            ended = np.asarray(step.terminated if rewards.shape[1] > 1 else step.terminated.all(axis=1, keepdims=True))
            returns[going] += (discounts * rewards)[going]
            discounts[going] *= self._discount * ~ended[going, :, None]
            later[going] = step.observations[going]
            going &= ~step.over
        return self._store([observations, actions, returns, later, discounts])

    def _store(self, columns: list[np.ndarray]) -> Ints:
        if not self._columns:
            kinds = [np.float32 if column.dtype.kind == "f" else np.int64 for column in columns]
            self._columns = [np.zeros((self.capacity, *c.shape[1:]), k) for c, k in zip(columns, kinds, strict=True)]
        places = (self._next + np.arange(len(columns[0]))) % self.capacity
        for stored, column in zip(self._columns, columns, strict=True):
            stored[places] = column
        self._next, self.size = (places[-1] + 1) % self.capacity, min(self.size + len(places), self.capacity)
        return places

    def take(self, places: Ints) -> Batch:
        return Batch(*[tensor(column.take(places, 0)) for column in self._columns])

    def samples(self, batches: int, count: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Drawn evenly. Several small batches are fetched as one, which takes hardly longer."""
        together = max(_FETCHED_BYTES // (count * self._columns[0][0].nbytes), 1)
        for start in range(0, batches, together):
            places = rng.integers(self.size, size=(min(together, batches - start), count))
            yield from map(Batch, *(map(tensor, column.take(places, 0)) for column in self._columns))


class Priorities:
    """Proportional prioritisation (Schaul et al., 2016), in a sum tree."""

    def __init__(self, capacity: int, exponent: float) -> None:
        self._exponent, self._highest = exponent, 1.0
        self._tree = np.zeros(2 << max(capacity - 1, 1).bit_length())

    def admit(self, places: Ints) -> None:
        """New transitions get the highest priority so far, so that each is seen soon."""
        _assign(self._tree, places, np.full(len(places), self._highest))

    def update(self, places: Ints, errors: Floats) -> None:
        priorities = (np.abs(errors).astype(float) + 1e-3) ** self._exponent
        self._highest = max(0.99 * self._highest, float(priorities.max()))
        _assign(self._tree, places, priorities)

    def sample(self, count: int, correction: float, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Places, and importance weights with a mean of 1."""
        places = _descend(self._tree, (np.arange(count) + rng.random(count)) * (self._tree[1] / count))
        weights = self._tree[len(self._tree) // 2 + places] ** -correction
        return places, (weights / weights.mean()).astype(np.float32)


@kernel
def _assign(tree: Floats, places: Ints, priorities: Floats) -> None:
    for index in range(len(places)):
        node = len(tree) // 2 + places[index]
        tree[node] = priorities[index]
        while node > 1:
            node //= 2
            tree[node] = tree[2 * node] + tree[2 * node + 1]


@kernel
def _descend(tree: Floats, masses: Floats) -> Ints:
    places = np.empty(len(masses), np.int64)
    for index in range(len(masses)):
        node, mass = 1, masses[index]
        while node < len(tree) // 2:
            node *= 2
            if mass >= tree[node] and tree[node + 1] > 0:
                mass -= tree[node]
                node += 1
        places[index] = node - len(tree) // 2
    return places
