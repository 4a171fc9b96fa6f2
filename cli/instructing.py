"""Commands that ask a server what it holds, and change it."""

from collections.abc import Iterable, Mapping
from typing import Annotated

import typer
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from redair.bridges.client import Client
from redair.cli.console import Json, parse_preferences, print_json, print_table
from redair.proto import redair_pb2 as pb
from redair.proto.limits import DEFAULT_ADDRESS

Server = Annotated[str, typer.Option(metavar="HOST:PORT", help="The server to ask.")]


def policies(
    server: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Ask this server. Otherwise: those installed here.")
    ] = None,
    as_json: Json = False,
) -> None:
    """List the policies, with their preferences and what they need."""
    if server:
        with Client(server) as client:
            offered = client.policies()
    else:
        from redair.agents.catalog import built_in_controllers
        from redair.proto.orders import write_policy

        offered = [write_policy(name, each.profile) for name, each in sorted(built_in_controllers().items())]
    if as_json:
        return _print_message(pb.ListPoliciesResponse(policies=offered))
    rows = [["policy", "what it does", "needs", "preferences"]]
    for policy in offered:
        dials = [
            f"{each.name}={each.default_value:g}: {each.minimum:g} ({each.minimum_label}) "
            f"to {each.maximum:g} ({each.maximum_label})"
            for each in policy.preferences
        ]
        rows.append([policy.name, policy.summary, ", ".join(policy.needs), "\n".join(dials)])
    return print_table(rows)


def exercises(server: Server = DEFAULT_ADDRESS, as_json: Json = False) -> None:
    """List the running exercises, with their settings and notices."""
    with Client(server) as client:
        running = client.exercises()
    if as_json:
        return _print_message(pb.ListExercisesResponse(exercises=running))
    if not running:
        typer.echo(f"No exercise is running at {server}.")
    for exercise in running:
        state = "" if exercise.connected else ", waiting for its simulator to come back"
        _print_teams(exercise.teams, f"{exercise.name} at {exercise.time_s:g} s{state}")
        if exercise.notices:
            notices = [[each.code, each.entity_id, each.message] for each in exercise.notices]
            print_table([["notice", "entity", ""], *notices])
    return None


def tune(
    exercise: Annotated[str, typer.Argument(help="Its name, as `redair exercises` shows it.")],
    preferences: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as theta=0.8.")],
    team: Annotated[str, typer.Option(help="Otherwise: every team that has these preferences.")] = "",
    aircraft: Annotated[str, typer.Option(metavar="ID", help="Otherwise: the whole team.")] = "",
    server: Server = DEFAULT_ADDRESS,
    as_json: Json = False,
) -> None:
    """Change preferences in flight, from the exercise's next tick."""
    with Client(server) as client:
        teams = client.tune(exercise, parse_preferences(preferences), team=team, entity_id=aircraft)
    if as_json:
        _print_message(pb.SetPreferencesResponse(teams=teams))
    else:
        _print_teams(teams, exercise)


def _values(preferences: Mapping[str, float]) -> str:
    return " ".join(f"{name}={value:g}" for name, value in sorted(preferences.items()))


def _print_teams(teams: Iterable[pb.Team], title: str) -> None:
    rows = [["team", "policy", "aircraft", "settings"]]
    for team in teams:
        rows.append([team.name, team.policy, "all", _values(team.preferences)])
        for entity_id, own in sorted(team.aircraft.items()):
            rows.append(["", "", entity_id, _values(own.preferences) + (f" goal={own.goal_id}" if own.goal_id else "")])
    print_table(rows, title)


def _print_message(message: Message) -> None:
    print_json(MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True))
