"""What a team is for, and when it decides. Trained policies and scripts share both."""

from abc import abstractmethod
from collections.abc import Callable
from typing import Annotated

import numpy as np

from redair.sim.controller import MemoryLayout, Notice, Profile, Team
from redair.sim.kernel import Bools, Floats, Ints, Records, inlined, lean_kernel
from redair.sim.scene import Scene
from redair.sim.settings import Settings, Span, within
from redair.sim.world import World

_DECISION = np.dtype([("due_s", "f8"), ("cue", "i8")])
Trained = Annotated[Span, within(0, 1e6)]
_MARGIN = 0.05
"""How far past what it was trained for a quantity may stray before the simulator is told."""


class Mission(Settings):
    """Whom a team looks at, what it can be told, and who flies without the network."""

    @abstractmethod
    def profile(self, summary: str, decision_period_s: float) -> Profile: ...

    @abstractmethod
    def survey(self, world: World, team: Team) -> Scene:
        """On every tick."""

    def prepare(self, world: World, team: Team, scene: Scene) -> None:
        """Before each decision: work out what the observer reads from memory."""

    @abstractmethod
    def direct(self, world: World, team: Team, scene: Scene, period_s: float) -> None:
        """After each decision: apply goals, activities and notices to the intents."""

    @abstractmethod
    def steer(self, world: World, team: Team) -> Records:
        """On every tick: the intents as commands."""

    @abstractmethod
    def memory(self) -> MemoryLayout: ...


def untrained(code: str, what: str, span: tuple[float, float], unit: str = "") -> Notice:
    return Notice(code, f"{what} is outside the {span[0]:g} to {span[1]:g}{unit} that its policy was trained for.")


@inlined
def outside_training(value: float, span: tuple[float, float]) -> bool:
    return not span[0] * (1 - _MARGIN) <= value <= span[1] * (1 + _MARGIN)


def decision_memory(profile: Profile) -> MemoryLayout:
    """What `fly_mission` keeps."""
    return {"decision": _DECISION, "preferred": np.dtype((np.float64, (len(profile.preferences) or 1,)))}


def fly_mission(
    mission: Mission, period_s: float, decide: Callable[[World, Team, Scene], None], world: World, team: Team
) -> Records:
    """One tick. A row decides once a period, and at once when its cast or a preference changes."""
    scene, due = mission.survey(world, team), np.empty(len(world.time_s), bool)
    memory = team.memory
    count = _schedule(world.time_s, scene.cue, team.preferences, memory["preferred"], period_s, memory["decision"], due)
    if count == len(due):
        decide(world, team, scene)
    elif count:
        rows = np.flatnonzero(due)
        part = team.rows(rows)
        decide(world.rows(rows), part, scene.rows(rows))
        team.remember(rows, part)
    return mission.steer(world, team)


@lean_kernel
def _schedule(
    time_s: Floats, cue: Ints, preferences: Floats, preferred: Floats, period_s: float, decisions: Records, due: Bools
) -> int:
    """Marks the rows that must decide now, books their next decision, and returns how many there are."""
    count = 0
    for row in range(len(due)):
        late_s = time_s[row] - decisions[row, 0].due_s
        changed = decisions[row, 0].cue != cue[row]
        for member in range(preferences.shape[1]):
            for index in range(preferences.shape[2]):
                changed = changed or preferences[row, member, index] != preferred[row, member, index]
                preferred[row, member, index] = preferences[row, member, index]
        due[row] = changed or late_s >= -1e-6
        if due[row]:
            count += 1
            # Ticks that do not divide the period still give one decision a period on average.
            start_s = time_s[row] if changed or late_s >= period_s else time_s[row] - late_s
            for member in range(decisions.shape[1]):
                decisions[row, member].due_s, decisions[row, member].cue = start_s + period_s, cue[row]
    return count
