"""An exercise's settings. They are never changed in place, so a refusal has nothing to undo."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from importlib.metadata import version

import grpc
import numpy as np

from redair.agents.policy import Policy
from redair.agents.vector_policy import VectorPolicy
from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.orders import write_policy
from redair.proto.refusal import Refused, check_count, check_length
from redair.proto.ticks import read_point
from redair.server import restraints
from redair.sim.controller import Controller
from redair.sim.errors import InputError, unknown


@cache
def own_version() -> str:
    return f"redair {version('redair')}"


def describe_policy(name: str, policy: Controller | VectorPolicy) -> pb.Policy:
    message = write_policy(name, policy.profile)
    message.version = policy.model.digest if isinstance(policy, Policy | VectorPolicy) else own_version()
    message.activities.extend(restraints.ACTIVITIES)
    return message


@dataclass(frozen=True)
class TeamSettings:
    message: pb.Team
    """Checked, and with a value for every preference."""
    controller: Controller

    @cached_property
    def _preferences(self) -> list[float]:
        return self.controller.profile.settle(self.message.preferences)

    @cached_property
    def activities(self) -> tuple[str, ...]:
        return *self.controller.profile.activities, *restraints.ACTIVITIES

    @property
    def policy_file(self) -> bytes | None:
        return self.controller.model.data if isinstance(self.controller, Policy) else None

    def preferences_of(self, entity_id: str) -> list[float]:
        own = self.message.aircraft.get(entity_id)
        return (
            self.controller.profile.settle({**self.message.preferences, **own.preferences})
            if own
            else self._preferences
        )

    def copy(self) -> pb.Team:
        message = pb.Team()
        message.CopyFrom(self.message)
        return message


Teams = Mapping[str, TeamSettings]


@dataclass(frozen=True, eq=False)
class Settings:
    teams: Teams = field(default_factory=dict)
    rules: pb.Rules = field(default_factory=pb.Rules)

    def describe(self, exercise: pb.Exercise) -> None:
        exercise.rules.CopyFrom(self.rules)
        described: dict[int, pb.Policy] = {}
        for name, team in self.teams.items():
            exercise.teams.append(team.message)
            if id(team.controller) not in described:
                described[id(team.controller)] = describe_policy(team.message.policy, team.controller)
            exercise.policies[name].CopyFrom(described[id(team.controller)])


def settle(team: pb.Team, controller: Controller) -> TeamSettings:
    message, profile = pb.Team(), controller.profile
    message.CopyFrom(team)
    where = f"team {team.name!r} ({team.policy})"
    try:
        values = profile.settle(team.preferences)
        for entity_id, own in team.aircraft.items():
            where = f"aircraft {entity_id[:80]!r} of team {team.name!r} ({team.policy})"
            check_length("its id", entity_id)
            check_length("its goal_id", own.goal_id)
            profile.settle(own.preferences)
            if own.HasField("point"):
                read_point("its point", own.point, None)
            elif not (own.preferences or own.goal_id):
                del message.aircraft[entity_id]
    except InputError as error:
        raise Refused(f"{where}: {error}") from None
    message.preferences.update({each.name: value for each, value in zip(profile.preferences, values, strict=True)})
    return TeamSettings(message, controller)


def find_policy(team: str, policy: str, policies: Mapping[str, Controller]) -> Controller:
    if policy not in policies:
        raise Refused(f"team {team!r}: {unknown('policy', policy, policies)}", grpc.StatusCode.NOT_FOUND)
    return policies[policy]


def open_teams(teams: Iterable[pb.Team], policies: Mapping[str, Controller], running: Teams) -> Teams:
    """A team that keeps its policy keeps the version of it that it started with."""
    teams = list(teams)
    check_count("teams in one exercise", len(teams), limits.TEAMS)
    check_count("aircraft with settings", sum(len(team.aircraft) for team in teams), limits.ENTITIES)
    opened: dict[str, TeamSettings] = {}
    for team in teams:
        check_length("the team name", team.name)
        if not team.name or team.name in opened:
            got = f"the team name {team.name!r} is used twice" if team.name else "a team's name is empty"
            raise Refused(f"{got}; expected a name of its own for each")
        kept = team.name in running and running[team.name].message.policy == team.policy
        opened[team.name] = settle(
            team, running[team.name].controller if kept else find_policy(team.name, team.policy, policies)
        )
    return opened


def check_rules(rules: pb.Rules, frame: str | None) -> pb.Rules:
    """Returns a copy, with its defaults filled in."""
    checked, corners, coaching = pb.Rules(), rules.area.corners, rules.coaching
    checked.CopyFrom(rules)
    if corners:
        check_count("corners of the area", len(corners), limits.CORNERS)
        frame = frame or corners[0].WhichOneof("position")
        points = np.array([read_point("a corner of the area", corner, frame) for corner in corners])
        _check_polygon(np.unwrap(points[:, 0], period=360) if frame == "geodetic" else points[:, 0], points[:, 1])
    if coaching.trainee:
        for what, text in ("the trainee's name", coaching.trainee), ("the scenario", coaching.scenario):
            check_length(what, text)
        check_count("aircraft of one trainee", len(coaching.entity_ids), 64)
        if not coaching.entity_ids:
            raise Refused("the trainee has no entity_ids; expected the id of the aircraft that they fly")
        checked.coaching.target = coaching.target or 0.7
        if not 0.05 <= checked.coaching.target <= 0.95:
            raise Refused(f"the target is {coaching.target:g}; expected a chance of success from 0.05 to 0.95")
    else:
        checked.ClearField("coaching")
    return checked


def _check_polygon(x: np.ndarray, y: np.ndarray) -> None:
    starts = x - x[0] + 1j * (y - y[0])
    runs = np.roll(starts, -1) - starts
    sides = [
        np.sign((np.conj(runs[:, None]) * (ends - starts[:, None])).imag) for ends in (starts, np.roll(starts, -1))
    ]
    straddles = sides[0] * sides[1] < 0
    if (straddles & straddles.T).any():
        raise Refused("the area's edges cross; expected its corners in order round it")
    if len(starts) < 3 or (np.conj(starts) * runs).imag.sum() == 0:
        raise Refused(f"the area's {len(starts)} corners enclose nothing; expected at least 3 that are not in line")
