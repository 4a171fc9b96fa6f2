"""The air-traffic missions. Each aircraft flies to its goal, or else to the nearest fix."""

import math
from typing import ClassVar

import numpy as np
from pydantic import Field

from redair.sim.controller import MemoryLayout, Notice, Preference, Profile, Relation, Sight, Team
from redair.sim.kernel import Floats, Ints, Records, kernel, wrap
from redair.sim.mission import Mission, Trained, outside_training, untrained
from redair.sim.scene import Scene
from redair.sim.traffic import clearance
from redair.sim.traffic.airliner import BANK_RAD, NM, direct_path, flying_time
from redair.sim.traffic.clearance import CLEARANCE, Activity, Raised
from redair.sim.traffic.guard import SIGHT_M, guard
from redair.sim.traffic.scheduler import QUEUE, schedule
from redair.sim.world import Kind, World

GUARD = Preference("guard", 0, 1, 1, "no separation guard", "separation guarded", discrete=True)
"""Off only at exactly 0."""
SPARE = Preference("spare_nm", 0, 2, 0, "least delay", "most spare separation")
LATE_S = 2.0
_DETOUR_RAD = math.radians(2)


class TrafficMission(Mission):
    """`speed_mps` and `aircraft` are what the policy was trained for."""

    reach_nm: ClassVar[float]
    """Where the fix has no radius of its own."""
    detour: ClassVar[Activity] = Activity.LOSE_TIME
    keeps_time: ClassVar[bool] = False

    separation_nm: float = Field(default=3, gt=0, le=20)
    assisted: bool = True
    """False leaves the network alone, as in the thesis: no guard, and no direct flight when time is short."""
    speed_mps: Trained = (0, 1e6)
    aircraft: Trained = (1, 1e6)

    def preferences(self) -> tuple[Preference, ...]:
        return (GUARD,) if self.assisted else ()

    def memory(self) -> MemoryLayout:
        return {"clearance": CLEARANCE}

    def profile(self, summary: str, decision_period_s: float) -> Profile:
        return Profile(
            summary,
            self.preferences(),
            ("a goal or a fix",),
            decision_period_s,
            (Sight(Kind.FIX, Relation.ANY), Sight(Kind.AIRCRAFT, Relation.ANY, SIGHT_M)),
            activities=tuple(each.name.lower().replace("_", " ") if each else "" for each in Activity),
            notices=(
                Notice("no_target", "Holding its track: it needs a goal or a fix."),
                Notice(
                    "late",
                    f"It will be more than {LATE_S:g} s late at its fix, and is losing no more time than it must.",
                ),
                Notice(
                    "too_close", "Its separation or wake spacing cannot be kept. It is moving clear as fast as it can."
                ),
                untrained("untrained_speed", "Its speed", self.speed_mps, " m/s"),
                untrained("untrained_team_size", "The size of its team", self.aircraft),
            ),
            largest_flight=math.inf,
            load_factor=1 / math.cos(BANK_RAD),
            separation_m=self.separation_nm * NM,
            plans_routes=True,
        )

    def survey(self, world: World, team: Team) -> Scene:
        return clearance.survey(world, team, self.reach_nm * NM)

    def prepare(self, world: World, team: Team, scene: Scene) -> None:
        _prepare(world.entities, world.time_s, team.members, scene.goals, team.memory["clearance"])

    def spare_m(self, team: Team) -> Floats:
        return np.zeros(team.members.shape)

    def direct(self, world: World, team: Team, scene: Scene, period_s: float) -> None:
        _direct(
            world.entities,
            world.time_s,
            team.members,
            scene.goals,
            self.keeps_time and self.assisted,
            int(self.detour),
            (self.speed_mps, self.aircraft),
            team.memory["clearance"],
        )
        if self.assisted:
            spare_m = np.where(team.preferences[:, :, 0] > 0, self.spare_m(team), np.nan)
            guard(world, team, scene, period_s, self.separation_nm * NM, spare_m)

    def steer(self, world: World, team: Team) -> Records:
        return clearance.steer(world, team)


class Timing(TrafficMission):
    """Reach the fix at the scheduled time, at a steady speed."""

    reach_nm = 0.5
    keeps_time = True


class Merging(TrafficMission):
    """Everyone reaches the fix soon, at a steady speed, and apart."""

    reach_nm = 2.5
    detour = Activity.MAKE_ROOM

    separation_nm: float = Field(default=5, gt=0, le=20)


class Arrivals(TrafficMission):
    """The scheduler gives slots and speeds. The pilot loses the time that is left over."""

    reach_nm = 1.0
    keeps_time = True

    reorder: bool = True

    def preferences(self) -> tuple[Preference, ...]:
        return *super().preferences(), SPARE

    def memory(self) -> MemoryLayout:
        return {**super().memory(), "queue": QUEUE}

    def spare_m(self, team: Team) -> Floats:
        return NM * team.preferences[:, :, -1]

    def prepare(self, world: World, team: Team, scene: Scene) -> None:
        super().prepare(world, team, scene)
        team.memory["clearance"]["side"] = -1  # All circle the same way, so that none meet head on.
        schedule(world, team, scene, self.spare_m(team), self.reorder)


@kernel
def _prepare(entities: Records, time_s: Floats, members: Ints, goals: Ints, clearances: Records) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            aircraft, own = entities[row, members[row, member]], clearances[row, member]
            if aircraft.kind == Kind.NONE:
                continue
            own.speed_mps, own.not_before_s, own.slack_s, own.overridden = np.nan, -np.inf, 0.0, False
            own.to_go_m, own.direct_rad = np.inf, aircraft.track_rad
            if goals[row, member] >= 0:
                own.to_go_m, own.direct_rad = direct_path(aircraft, entities[row, goals[row, member]], own.reach_m)
                if not math.isnan(aircraft.scheduled_time_s):
                    own.slack_s = aircraft.scheduled_time_s - time_s[row] - own.to_go_m / max(aircraft.speed_mps, 1.0)
            own.track_rad, own.side = own.direct_rad, 1 if wrap(aircraft.track_rad - own.direct_rad) > 0.01 else -1


@kernel
def _direct(
    entities: Records,
    time_s: Floats,
    members: Ints,
    goals: Ints,
    keeps_time: bool,
    detour: int,
    trained: tuple[tuple[float, float], ...],
    clearances: Records,
) -> None:
    for row in range(members.shape[0]):
        flying = 0
        for member in range(members.shape[1]):
            flying += goals[row, member] >= 0
        for member in range(members.shape[1]):
            aircraft, own = entities[row, members[row, member]], clearances[row, member]
            if aircraft.kind == Kind.NONE:
                continue
            if goals[row, member] < 0:
                own.track_rad, own.activity, own.notices = aircraft.track_rad, Activity.NONE, Raised.NO_FIX
                continue
            if keeps_time and own.slack_s <= 0:
                own.track_rad = own.direct_rad
            own.activity = detour if abs(wrap(own.track_rad - own.direct_rad)) > _DETOUR_RAD else Activity.DIRECT.value
            speed_mps = max(aircraft.speed_mps, 1.0) if math.isnan(own.speed_mps) else own.speed_mps
            lands_s = time_s[row] + flying_time(own.to_go_m, aircraft.speed_mps, speed_mps)
            own.lands_s = lands_s + max(own.slack_s, 0.0)
            own.notices = (
                Raised.LATE * (keeps_time and lands_s > aircraft.scheduled_time_s + LATE_S)
                + Raised.UNTRAINED_SPEED * outside_training(aircraft.speed_mps, trained[0])
                + Raised.UNTRAINED_TEAM_SIZE * outside_training(flying, trained[1])
            )
