"""Two recipes that learn against each other, against each other's past versions, and against scripts."""

from collections.abc import Callable

import numpy as np

from redair.agents.catalog import find_controller
from redair.agents.policy import Policy
from redair.agents.runtime import Model
from redair.envs.pilot import PilotSpec
from redair.sim.controller import Controller, Team
from redair.sim.kernel import Records
from redair.sim.world import World

LATEST, PAST = "rival-latest", "rival-past"
"""What a variant names as its opponent."""


class _Seat:
    """Whichever version of the rival sits here now. All versions keep the same kind of memory."""

    policy: Policy

    def __init__(self, pilot: PilotSpec) -> None:
        self.profile, self.memory = Policy.describe(pilot, "")

    def command(self, world: World, team: Team) -> Records:
        return self.policy.command(world, team)


class Bench:
    """One side's opponents: scripts by name, and seats for the other side's versions."""

    def __init__(self, pilot: PilotSpec, rng: np.random.Generator) -> None:
        self._pilot, self._rng = pilot, rng
        self._seats: list[tuple[str, _Seat]] = []
        self._versions: list[bytes] = []

    def opponent(self, name: str) -> Controller:
        if name not in (LATEST, PAST):
            return find_controller(name)
        self._seats.append((name, _Seat(self._pilot)))
        return self._seats[-1][1]

    def admit(self, policy_file: bytes) -> None:
        """The rival's newest version. Each seat for a past one is drawn afresh."""
        self._versions.append(policy_file)
        for name, seat in self._seats:
            version = -1 if name == LATEST else self._rng.integers(len(self._versions))
            seat.policy = Policy(Model(self._versions[version], name))


Opponents = Callable[[str], Controller]
