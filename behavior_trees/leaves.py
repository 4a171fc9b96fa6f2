"""The kinds of leaf that a tree is built from. Each is written on arrays, for many aircraft at once."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from redair.sim.autopilot import REACH_M, Steering
from redair.sim.controller import Profile, Team
from redair.sim.kernel import Bools, Floats, Ints
from redair.sim.scene import Contact, contact
from redair.sim.world import Kind, World


class Situation:
    """What leaves read and act on during one tick. Arrays are (rows, members), worked out once."""

    def __init__(self, world: World, team: Team, profile: Profile) -> None:
        self.world, self.team, self._profile = world, team, profile

    def own(self, field: str) -> np.ndarray:
        """A field of each member's own entity."""
        return self.world.at(field, self.team.members)

    def preference(self, name: str) -> Floats:
        names = [preference.name for preference in self._profile.preferences]
        return self.team.preferences[:, :, names.index(name)]

    @cached_property
    def opponent(self) -> Contact:
        """The nearest opposing aircraft."""
        return contact(self.world, self.team.members, otherwise=Kind.AIRCRAFT)

    @cached_property
    def goal(self) -> Contact:
        """Where it has been told to go, or else the nearest opposing asset."""
        return contact(self.world, self.team.members, self.own("goal"), otherwise=Kind.ASSET)

    @cached_property
    def home(self) -> Contact:
        return contact(self.world, self.team.members, self.own("home"))

    def pursue(self, who: Bools, uids: Ints, activity: str, offset_rad: Floats | float = 0.0) -> None:
        intents = self.team.memory["intent"]
        np.copyto(intents["target"], uids, where=who)
        np.copyto(intents["offset_rad"], offset_rad, where=who)
        np.copyto(intents["steering"], Steering.PURSUE.value, where=who)
        np.copyto(intents["activity"], self._profile.activities.index(activity), where=who)


def reached(place: Contact, default_m: float = REACH_M) -> Bools:
    return place.range_m <= np.where(place.radius_m > 0, place.radius_m, default_m)


Outcome = tuple[Bools | None, Bools | None]
"""Who succeeded and who is running, None for nobody. The rest of those ticked have failed."""


class Leaf(Behaviour):
    """`evaluate` serves both ways of running a tree.

    For py-trees' own tick, set `situation` to one with a single aircraft.
    """

    situation: Situation
    activities: tuple[str, ...] = ()

    @abstractmethod
    def evaluate(self, situation: Situation, ticked: Bools, running: Bools) -> Outcome:
        """Act for the `ticked` aircraft alone. `running`: this leaf was running for it on the last tick."""

    def update(self) -> Status:
        ticked = np.ones((1, 1), bool)
        succeeded, running = self.evaluate(self.situation, ticked, ticked & (self.status == Status.RUNNING))
        if succeeded is not None and succeeded.all():
            return Status.SUCCESS
        return Status.RUNNING if running is not None and running.all() else Status.FAILURE


class Check(Leaf):
    """Succeeds where `test` holds, and fails elsewhere."""

    def __init__(self, name: str, test: Callable[[Situation], Bools]) -> None:
        super().__init__(name)
        self._test = test

    def evaluate(self, situation: Situation, ticked: Bools, running: Bools) -> Outcome:
        return ticked & self._test(situation), None


class Pursue(Leaf):
    """Runs while flying at the entity whose uid `pick` gives, and fails where that is 0.

    The leaf's name is the activity that instructors see. `offset_deg` aims to the right of it.
    """

    def __init__(
        self,
        name: str,
        pick: Callable[[Situation], Ints],
        offset_deg: Callable[[Situation], Floats | float] = lambda situation: 0.0,
    ) -> None:
        super().__init__(name)
        self.activities, self._pick, self._offset_deg = (name,), pick, offset_deg

    def evaluate(self, situation: Situation, ticked: Bools, running: Bools) -> Outcome:
        uids = self._pick(situation)
        flying = ticked & (uids > 0)
        situation.pursue(flying, uids, self.name, np.radians(self._offset_deg(situation)))
        return None, flying
