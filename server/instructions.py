"""Each of an instructor's changes, as new settings made from the old."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import grpc

from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused
from redair.proto.ticks import read_point
from redair.server.teams import Settings, check_rules, find_policy, settle
from redair.sim.controller import Controller
from redair.sim.errors import unknown

COACHED = "difficulty"
"""The preference that adaptive training sets."""


@dataclass(frozen=True)
class Known:
    """What an exercise has shown of itself."""

    team_of: Mapping[str, str]
    """The team that each aircraft last flew for."""
    ids: Collection[str]
    frame: str | None


def _not_found(what: str, name: str, known: Iterable[str]) -> Refused:
    return Refused(unknown(what, name, known), grpc.StatusCode.NOT_FOUND)


def _with_teams(settings: Settings, messages: Iterable[pb.Team]) -> Settings:
    changed = {each.name: settle(each, settings.teams[each.name].controller) for each in messages}
    return replace(settings, teams={**settings.teams, **changed})


def with_rules(settings: Settings, frame: str | None, **fields: Any) -> Settings:
    rules = settings.rules
    kept: dict[str, Any] = {"hold": rules.hold, "area": rules.area, "coaching": rules.coaching}
    return replace(settings, rules=check_rules(pb.Rules(**kept | fields), frame))


def _overruled(settings: Settings, preferences: Collection[str]) -> Settings:
    """The instructor's own setting beats the trainer's."""
    if COACHED not in preferences or not settings.rules.coaching.trainee:
        return settings
    settings = with_rules(settings, None)
    settings.rules.coaching.overruled = True
    return settings


def _teams_of(settings: Settings, team: str, entity_id: str, known: Known) -> list[str]:
    if team and team not in settings.teams:
        raise _not_found("team", team, settings.teams)
    names = [team] if team else list(settings.teams)
    if not entity_id:
        return names
    own = [
        name
        for name in names
        if known.team_of.get(entity_id) == name or entity_id in settings.teams[name].message.aircraft
    ]
    if not own:
        raise _not_found(
            "aircraft", entity_id, (each for each, name in known.team_of.items() if not team or name == team)
        )
    return own


def addressed(settings: Settings, request: pb.SetPreferencesRequest, known: Known) -> list[str]:
    """The teams that a change of preferences is for."""
    names, teams = _teams_of(settings, request.team, request.entity_id, known), settings.teams
    if not request.preferences:
        raise Refused("no preferences were given; expected at least one")
    having = [name for name in names if set(request.preferences) <= set(teams[name].message.preferences)]
    if not having:
        offered = {preference for name in names for preference in teams[name].message.preferences}
        missing = sorted(set(request.preferences) - offered)
        together = f"no one team's policy has all of {', '.join(sorted(request.preferences))}"
        raise Refused(unknown("preference", missing[0], offered) if missing else together)
    return having


def retune(settings: Settings, request: pb.SetPreferencesRequest, known: Known) -> Settings:
    messages = [settings.teams[name].copy() for name in addressed(settings, request, known)]
    for message in messages:
        if request.entity_id:
            message.aircraft[request.entity_id].preferences.update(request.preferences)
        else:
            message.preferences.update(request.preferences)
            for own in message.aircraft.values():
                for preference in request.preferences:
                    own.preferences.pop(preference, None)
    return _overruled(_with_teams(settings, messages), request.preferences)


def advise(settings: Settings, difficulty: float, reason: str) -> Settings:
    """The trainer's change, which leaves whatever the instructor has set."""
    messages = [team.copy() for team in settings.teams.values() if COACHED in team.message.preferences]
    for message in messages:
        message.preferences[COACHED] = difficulty
    advised = with_rules(settings if settings.rules.coaching.overruled else _with_teams(settings, messages), None)
    advised.rules.coaching.reason = reason
    return advised


def coach(settings: Settings, coaching: pb.Coaching, known: Known) -> Settings:
    for entity_id in coaching.entity_ids if coaching.trainee and known.ids else ():
        if entity_id not in known.ids:
            raise _not_found("aircraft", entity_id, known.ids)
    if coaching.trainee and not any(COACHED in team.message.preferences for team in settings.teams.values()):
        raise Refused(f"no team's policy has the preference {COACHED!r}, so there is nothing to adapt")
    return with_rules(settings, known.frame, coaching=coaching)


def swap(settings: Settings, request: pb.SwapPolicy, policies: Mapping[str, Controller]) -> Settings:
    if request.team not in settings.teams:
        raise _not_found("team", request.team, settings.teams)
    controller, message = find_policy(request.team, request.policy, policies), settings.teams[request.team].copy()
    ranges = {each.name: (each.minimum, each.maximum) for each in controller.profile.preferences}
    message.policy = request.policy
    for values in (message.preferences, *(own.preferences for own in message.aircraft.values())):
        for name, value in dict(values).items():
            if name not in ranges or not ranges[name][0] <= value <= ranges[name][1]:
                del values[name]
    return replace(settings, teams={**settings.teams, request.team: settle(message, controller)})


def send(settings: Settings, request: pb.SendAircraft, known: Known) -> Settings:
    if not request.entity_id:
        raise Refused("the entity_id is empty; expected the aircraft to send")
    messages = [settings.teams[name].copy() for name in _teams_of(settings, "", request.entity_id, known)]
    if request.goal_id and (request.goal_id not in known.ids or request.goal_id == request.entity_id):
        raise _not_found("goal", request.goal_id, set(known.ids) - {request.entity_id})
    for message in messages:
        own = message.aircraft[request.entity_id]
        own.goal_id = request.goal_id
        own.ClearField("point")
        if request.HasField("point"):
            read_point("the point", request.point, known.frame)
            own.point.CopyFrom(request.point)
    return _with_teams(settings, messages)


def apply_preset(settings: Settings, preset: pb.Preset) -> Settings:
    """A team takes the values saved for its own name and policy, or failing that, for its policy."""
    saved = {key: team for team in preset.teams for key in (("", team.policy), (team.name, team.policy))}
    messages = []
    for team in settings.teams.values():
        if source := saved.get((team.message.name, team.message.policy)) or saved.get(("", team.message.policy)):
            messages.append(team.copy())
            messages[-1].preferences.update(source.preferences)
            for own in messages[-1].aircraft.values():
                own.preferences.clear()
            for entity_id, own in source.aircraft.items() if source.name == team.message.name else ():
                messages[-1].aircraft[entity_id].preferences.update(own.preferences)
    if not messages:
        policies = ", ".join(sorted({team.policy for team in preset.teams}))
        raise Refused(f"no team flies a policy of the preset {preset.name!r}, which has {policies or 'none'}")
    return _overruled(_with_teams(settings, messages), {name for each in messages for name in each.preferences})
