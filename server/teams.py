"""An exercise's settings. They are never changed in place, so a refusal has nothing to undo."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import grpc

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused, check_count, check_length
from redair.sim.controller import Controller
from redair.sim.errors import InputError, unknown


@dataclass(frozen=True)
class TeamSettings:
    message: pb.Team
    """Checked, and with a value for every preference."""
    controller: Controller

    def preferences_of(self, entity_id: str) -> list[float]:
        own = self.message.aircraft.get(entity_id)
        return self.controller.profile.settle({**self.message.preferences, **(own.preferences if own else {})})

    def goal_of(self, entity_id: str) -> str:
        own = self.message.aircraft.get(entity_id)
        return own.goal_id if own else ""


Teams = Mapping[str, TeamSettings]


def _settle(team: pb.Team, controller: Controller) -> TeamSettings:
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
    except InputError as error:
        raise Refused(f"{where}: {error}") from None
    message.preferences.update({each.name: value for each, value in zip(profile.preferences, values, strict=True)})
    return TeamSettings(message, controller)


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
        if team.name in running and running[team.name].message.policy == team.policy:
            controller = running[team.name].controller
        elif team.policy in policies:
            controller = policies[team.policy]
        else:
            raise Refused(f"team {team.name!r}: {unknown('policy', team.policy, policies)}", grpc.StatusCode.NOT_FOUND)
        opened[team.name] = _settle(team, controller)
    return opened


def retune(teams: Teams, request: pb.SetPreferencesRequest, team_of: Mapping[str, str]) -> Teams:
    """`team_of` gives the team that each known aircraft last flew for."""
    changed = dict(teams)
    for name in _addressed(teams, request, team_of):
        message = pb.Team()
        message.CopyFrom(teams[name].message)
        if request.entity_id:
            message.aircraft[request.entity_id].preferences.update(request.preferences)
        else:
            message.preferences.update(request.preferences)
            for entity_id, own in list(message.aircraft.items()):
                for preference in request.preferences:
                    own.preferences.pop(preference, None)
                if not own.preferences and not own.goal_id:
                    del message.aircraft[entity_id]
        changed[name] = _settle(message, teams[name].controller)
    return changed


def _addressed(teams: Teams, request: pb.SetPreferencesRequest, team_of: Mapping[str, str]) -> list[str]:
    if request.team and request.team not in teams:
        raise Refused(unknown("team", request.team, teams), grpc.StatusCode.NOT_FOUND)
    if not request.preferences:
        raise Refused("no preferences were given; expected at least one")
    names = [request.team] if request.team else list(teams)
    if request.entity_id:
        known = {each for each, team in team_of.items() if team in names}
        names = [
            name
            for name in names
            if team_of.get(request.entity_id) == name or request.entity_id in teams[name].message.aircraft
        ]
        if not names:
            raise Refused(unknown("aircraft", request.entity_id, known), grpc.StatusCode.NOT_FOUND)
    having = [name for name in names if set(request.preferences) <= set(teams[name].message.preferences)]
    if not having:
        offered = {preference for name in names for preference in teams[name].message.preferences}
        missing = sorted(set(request.preferences) - offered)
        together = f"no one team's policy has all of {', '.join(sorted(request.preferences))}"
        raise Refused(unknown("preference", missing[0], offered) if missing else together)
    return having
