"""The air-combat missions."""

from dataclasses import replace
from typing import Annotated, ClassVar

import numpy as np

from redair.sim import autopilot
from redair.sim.autopilot import Steering
from redair.sim.controller import MemoryLayout, Notice, Preference, Profile, Relation, Sight, Team
from redair.sim.kernel import Floats, Ints, Records, distance, lean_kernel, opposed, slot_of
from redair.sim.mission import Mission, Trained, outside_training, untrained
from redair.sim.scene import UNLIMITED_KM, Scene, survey
from redair.sim.settings import Span, within
from redair.sim.stalls import STALL, break_stalls
from redair.sim.world import Kind, World

THETA = Preference("theta", 0.5, 1.0, 0.75, "keep clear", "press on", (0.78, 0.88, 0.92, 0.95, 0.97))
DETECTION = Preference(
    "detection_km", 5.0, UNLIMITED_KM, UNLIMITED_KM, "short-sighted", "sees everything", (15, 30, 50, 100)
)


class _Combat(Mission):
    """The settings are what the policy was trained for."""

    target_kind: ClassVar[Kind]
    need: ClassVar[str]

    speed_mps: Trained = (250, 250)

    def memory(self) -> MemoryLayout:
        return autopilot.MEMORY

    def steer(self, world: World, team: Team) -> Records:
        return autopilot.steer(world, team)

    def _notices(self, *others: Notice) -> tuple[Notice, ...]:
        speed = untrained("untrained_speed", "Its speed", self.speed_mps, " m/s")
        return Notice("no_target", f"Holding its track: it needs {self.need}."), speed, *others


class _Cover(_Combat):
    """Keep an aircraft near each target. One with a goal flies there, and the rest cover what it leaves."""

    activity: ClassVar[str]
    waits_below_km: ClassVar[float]
    """With a shorter detection range, a team that sees nothing circles, because its targets will come to it."""

    aircraft: Trained = (3, 3)
    targets: Trained = (3, 3)

    def profile(self, summary: str, decision_period_s: float) -> Profile:
        return Profile(
            summary,
            (DETECTION,),
            (self.need,),
            decision_period_s,
            (Sight(self.target_kind, Relation.OPPOSING), Sight(Kind.AIRCRAFT, Relation.UNTEAMED_FRIEND)),
            activities=("", self.activity, "go to goal", "wait"),
            notices=self._notices(
                untrained("untrained_team_size", "The size of its team", self.aircraft),
                untrained("untrained_target_count", "The number of its targets", self.targets),
            ),
        )

    def survey(self, world: World, team: Team) -> Scene:
        return survey(world, team.members, self.target_kind, team.preferences)

    def direct(self, world: World, team: Team, scene: Scene, period_s: float) -> None:
        _direct_cover(
            world.entities,
            scene.friends,
            scene.targets,
            scene.goals,
            (self.speed_mps, self.aircraft, self.targets),
            team.preferences,
            self.waits_below_km,
            team.memory["intent"],
        )


@lean_kernel
def _direct_cover(
    entities: Records,
    friends: Ints,
    targets: Ints,
    goals: Ints,
    trained: tuple[tuple[float, float], ...],
    preferences: Floats,
    waits_below_km: float,
    intents: Records,
) -> None:
    for row in range(goals.shape[0]):
        n_friends = n_targets = 0
        for column in range(friends.shape[1]):
            n_friends += friends[row, column] >= 0
        for column in range(targets.shape[1]):
            n_targets += targets[row, column] >= 0
        for member in range(goals.shape[1]):
            intent = intents[row, member]
            speed_mps = entities[row, friends[row, member]].speed_mps
            intent.activity = 1
            intent.notices = (
                2 * outside_training(speed_mps, trained[0])
                + 4 * outside_training(n_friends, trained[1])
                + 8 * outside_training(n_targets, trained[2])
            )
            if goals[row, member] >= 0:
                intent.steering, intent.target = Steering.PURSUE, entities[row, goals[row, member]].uid
                intent.activity, intent.notices = 2, 0
            elif n_targets == 0 and preferences[row, member, 0] < waits_below_km:
                intent.steering, intent.target, intent.activity, intent.notices = Steering.FREE, 0, 3, 0
                intent.track_rad, intent.turn_rate_radps = entities[row, friends[row, member]].track_rad + 2.5, 0.0
            elif n_targets == 0:
                intent.steering = Steering.IDLE


class Defense(_Cover):
    target_kind = Kind.AIRCRAFT
    need = "an opposing aircraft"
    activity = "intercept"
    waits_below_km = DETECTION.maximum


class Attack(_Cover):
    target_kind = Kind.ASSET
    need = "an opposing asset"
    activity = "attack"
    waits_below_km = 0.0


class Route(_Combat):
    """Each aircraft flies to its goal, trading time against exposure.

    One with no goal takes the nearest opposing asset, and keeps it for as long as it is there.
    """

    target_kind = Kind.ASSET
    need = "a goal or an opposing asset"

    theta: Annotated[Span, within(0, 1)] = (THETA.minimum, THETA.maximum)
    route_km: Trained = (0, 70)
    threats: Trained = (0, 1)
    breaks_stalls: bool = False
    """Whether one that circles short of its goal is sent direct for half of the way."""

    def memory(self) -> MemoryLayout:
        return {**super().memory(), "chosen": np.dtype(np.int64), "stall": STALL}

    def profile(self, summary: str, decision_period_s: float) -> Profile:
        low, high = self.theta
        default, between = (
            min(max(THETA.default, low), high),
            tuple(each for each in THETA.between if low < each < high),
        )
        return Profile(
            summary,
            (replace(THETA, minimum=low, maximum=high, default=default, between=between),),
            (self.need,),
            decision_period_s,
            (Sight(Kind.ASSET, Relation.OPPOSING), Sight(Kind.THREAT, Relation.OPPOSING)),
            activities=("", "attack", "press on"),
            notices=self._notices(
                untrained("untrained_range", "The distance to its goal", self.route_km, " km"),
                untrained("untrained_threat_count", "The number of threats near its route", self.threats),
            ),
            plans_routes=True,
        )

    def survey(self, world: World, team: Team) -> Scene:
        scene = survey(world, team.members, self.target_kind)
        _choose_goals(world.entities, team.members, scene.targets, team.memory["chosen"], scene.goals)
        return scene

    def direct(self, world: World, team: Team, scene: Scene, period_s: float) -> None:
        trained = (self.speed_mps, self.route_km, self.threats)
        _direct_route(world.entities, team.members, scene.goals, trained, team.memory["intent"])
        if self.breaks_stalls:
            break_stalls(
                world.entities, world.time_s, team.members, scene.goals, team.memory["stall"], team.memory["intent"], 2
            )


@lean_kernel
def _choose_goals(entities: Records, members: Ints, targets: Ints, chosen: Ints, goals: Ints) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            if goals[row, member] >= 0:
                chosen[row, member] = 0
                continue
            aircraft, best = entities[row, members[row, member]], slot_of(entities, row, chosen[row, member])
            if best < 0:
                best_m = np.inf
                for slot in targets[row]:
                    if slot >= 0 and distance(aircraft, entities[row, slot]) < best_m:
                        best, best_m = slot, distance(aircraft, entities[row, slot])
            goals[row, member], chosen[row, member] = best, entities[row, best].uid if best >= 0 else 0


@lean_kernel
def _direct_route(
    entities: Records, members: Ints, goals: Ints, trained: tuple[tuple[float, float], ...], intents: Records
) -> None:
    for row in range(goals.shape[0]):
        for member in range(goals.shape[1]):
            intent, aircraft = intents[row, member], entities[row, members[row, member]]
            if goals[row, member] < 0:
                intent.steering = Steering.IDLE
                continue
            goal = entities[row, goals[row, member]]
            threats = 0
            for slot in range(entities.shape[1]):
                threat = entities[row, slot]
                if threat.kind == Kind.THREAT and opposed(aircraft, threat):
                    detour_m = distance(aircraft, threat) + distance(threat, goal) - distance(aircraft, goal)
                    threats += detour_m < 4 * threat.radius_m
            intent.steering, intent.target, intent.activity = Steering.DETOUR, goal.uid, 1
            intent.notices = (
                2 * outside_training(aircraft.speed_mps, trained[0])
                + 4 * outside_training(distance(aircraft, goal) / 1000, trained[1])
                + 8 * outside_training(threats, trained[2])
            )
