"""The kinds of leaf that a tree is built from. Each is written on arrays, for many aircraft at once."""

from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property

import numpy as np
from py_trees.behaviour import Behaviour
from py_trees.common import Status

from redair.sim.autopilot import REACH_M, Steering
from redair.sim.controller import MemoryLayout, Profile, Team
from redair.sim.kernel import Bools, Floats, Ints, Records, lean_kernel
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

    @cached_property
    def side_of_team(self) -> Floats:
        """-1 and 1 for alternate members, to split a team two ways."""
        return np.broadcast_to(np.arange(self.team.members.shape[1]) % 2 * 2.0 - 1, self.team.members.shape)

    def pursue(self, who: Bools, uids: Ints, activity: str, offset_rad: Floats | float = 0.0) -> None:
        offsets_rad = np.empty(who.shape)
        offsets_rad[:] = offset_rad
        _pursue(who, uids, offsets_rad, self._profile.activities.index(activity), self.team.memory["intent"])


@lean_kernel
def _pursue(who: Bools, uids: Ints, offsets_rad: Floats, activity: int, intents: Records) -> None:
    for row in range(who.shape[0]):
        for member in range(who.shape[1]):
            if who[row, member]:
                intent = intents[row, member]
                intent.steering, intent.activity = Steering.PURSUE, activity
                intent.target, intent.offset_rad = uids[row, member], offsets_rad[row, member]


def reached(place: Contact, default_m: float = REACH_M) -> Bools:
    return place.range_m <= place.radius_m + default_m * (place.radius_m <= 0)


Outcome = tuple[Bools | None, Bools | None]
"""Who succeeded and who is running, None for nobody. The rest of those ticked have failed."""


class Leaf(Behaviour):
    """`evaluate` serves both ways of running a tree.

    For py-trees' own tick, set `situation` to one with a single aircraft.
    """

    situation: Situation
    activities: tuple[str, ...] = ()
    memory: MemoryLayout = {}  # noqa: RUF012
    """Arrays that it keeps in `situation.team.memory`. It must keep nothing on itself: all aircraft share it."""

    def place(self, number: int) -> None:
        """It is told its number in the tree, so that its arrays can have names of their own in every process."""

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
        uids = np.ascontiguousarray(self._pick(situation))
        flying = ticked & (uids > 0)
        situation.pursue(flying, uids, self.name, np.radians(self._offset_deg(situation)))
        return None, flying


class For(Leaf):
    """Runs another leaf until it has run for `seconds` of simulation time, then succeeds.

    py-trees' own timers read the wall clock, which a pause or a fast simulator would upset.
    """

    def __init__(self, seconds: float, leaf: Leaf) -> None:
        super().__init__(f"{leaf.name} for {seconds:g} s")
        self._seconds, self._leaf, self.activities = seconds, leaf, leaf.activities

    def place(self, number: int) -> None:
        self._leaf.place(number)
        self._key = f"{self.name}, node {number}"
        self.memory = {**self._leaf.memory, self._key: np.dtype(float)}

    def evaluate(self, situation: Situation, ticked: Bools, running: Bools) -> Outcome:
        started_s, now_s = situation.team.memory[self._key], situation.world.time_s[:, None]
        np.copyto(started_s, now_s, where=ticked & ~running)
        over = ticked & (now_s - started_s >= self._seconds - 1e-6)
        succeeded, still_running = self._leaf.evaluate(situation, ticked & ~over, running)
        return over if succeeded is None else over | succeeded, still_running
