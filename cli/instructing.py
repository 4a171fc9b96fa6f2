"""Commands that ask servers what they hold, and change it."""

from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from google.protobuf.json_format import MessageToDict
from google.protobuf.message import Message

from redair.bridges.client import Client, Unavailable
from redair.cli.console import (
    Credentials,
    Json,
    Server,
    Servers,
    parse_pairs,
    parse_preferences,
    print_json,
    print_table,
    printable,
)
from redair.proto import redair_pb2 as pb
from redair.proto.limits import DEFAULT_ADDRESS
from redair.sim.errors import InputError, unknown

Name = Annotated[str, typer.Argument(metavar="EXERCISE", help="Its name, as `redair exercises` shows it.")]
Preferences = Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Such as theta=0.8.")]
TeamOption = Annotated[str, typer.Option(help="Otherwise: every team that has these preferences.")]
AircraftOption = Annotated[str, typer.Option(metavar="ID", help="Otherwise: the whole team.")]
_PLACE = "EAST_KM,NORTH_KM, or LAT,LON in a geodetic exercise"


def _listed(servers: list[str] | None, credentials: str | None) -> list[tuple[str, pb.Exercise]]:
    """A server that does not answer is reported, and is an error only if none does."""

    def ask(address: str) -> list[pb.Exercise] | Unavailable:
        try:
            with Client(address, credentials=credentials) as client:
                return client.exercises()
        except Unavailable as error:
            return error

    addresses = list(dict.fromkeys(servers or [DEFAULT_ADDRESS]))
    with ThreadPoolExecutor(len(addresses)) as threads:
        answers = list(threads.map(ask, addresses))
    silent = [each for each in answers if isinstance(each, Unavailable)]
    if len(silent) == len(answers):
        raise silent[0]
    for error in silent:
        typer.echo(f"warning: {error}", err=True)
    return [
        (address, each)
        for address, answer in zip(addresses, answers, strict=True)
        if isinstance(answer, list)
        for each in answer
    ]


@contextmanager
def _holder(exercise: str, servers: list[str] | None, credentials: str | None) -> Iterator[Client]:
    """Of several servers, the one where the exercise is running."""
    address = (servers or [DEFAULT_ADDRESS])[0]
    if servers and len(servers) > 1:
        listed = _listed(servers, credentials)
        named = [(each.connected, address) for address, each in listed if each.name == exercise]
        if not named:
            raise InputError(unknown("exercise", exercise, {each.name for _, each in listed}))
        if len(holders := [address for connected, address in named if connected == max(named)[0]]) > 1:
            raise InputError(f"{' and '.join(holders)} each have an exercise {exercise!r}; give one --server")
        address = holders[0]
    with Client(address, 15, credentials) as client:
        yield client


def policies(
    server: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Ask this server. Otherwise: those installed here.")
    ] = None,
    credentials: Credentials = None,
    as_json: Json = False,
) -> None:
    """List the policies, with their preferences and what they need."""
    if server:
        with Client(server, credentials=credentials) as client:
            offered = client.policies()
    else:
        from redair.agents.catalog import built_in_controllers
        from redair.server.teams import describe_policy

        offered = [describe_policy(name, each) for name, each in sorted(built_in_controllers().items())]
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


def exercises(server: Servers = None, credentials: Credentials = None, as_json: Json = False) -> None:
    """List the running exercises, with their settings and notices."""
    running = _listed(server, credentials)
    if as_json:
        return print_json({"exercises": [_plain(exercise) | {"server": address} for address, exercise in running]})
    if not running:
        typer.echo(f"No exercise is running at {', '.join(server or [DEFAULT_ADDRESS])}.")
    for address, exercise in running:
        _print_exercise(exercise, f" on {address}" if server and len(server) > 1 else "")
    return None


def watch(
    exercise: Name,
    rate_hz: Annotated[float, typer.Option(min=0.1, max=30)] = 1,
    server: Servers = None,
    credentials: Credentials = None,
) -> None:
    """Print an exercise's picture and commands as it runs, one JSON object a line."""
    with _holder(exercise, server, credentials) as client:
        for snapshot in client.watch(exercise, rate_hz):
            print_json(_plain(snapshot), indent=None)


def tune(
    exercise: Name,
    preferences: Preferences,
    team: TeamOption = "",
    aircraft: AircraftOption = "",
    server: Servers = None,
    credentials: Credentials = None,
    as_json: Json = False,
) -> None:
    """Change preferences in flight, from the exercise's next tick."""
    with _holder(exercise, server, credentials) as client:
        teams = client.tune(exercise, parse_preferences(preferences), team=team, entity_id=aircraft)
    _print_message(pb.SetPreferencesResponse(teams=teams)) if as_json else _print_teams(teams, exercise)


def preview(
    exercise: Name,
    preferences: Preferences,
    team: TeamOption = "",
    aircraft: AircraftOption = "",
    server: Servers = None,
    credentials: Credentials = None,
    as_json: Json = False,
) -> None:
    """Show what aircraft would fly with other preferences. It changes nothing."""
    with _holder(exercise, server, credentials) as client:
        routes = client.preview(exercise, parse_preferences(preferences), team=team, entity_id=aircraft)
    rows = [
        [each.entity_id, f"{each.time_s:.0f}", f"{each.exposure:.1f}", "yes" if each.arrives else "not yet"]
        for each in routes
    ]
    _print_message(pb.PreviewResponse(routes=routes)) if as_json else print_table(
        [["aircraft", "time, s", "exposure", "arrives"], *rows]
    )


def forecast(exercise: Name, server: Servers = None, credentials: Credentials = None, as_json: Json = False) -> None:
    """Show which asset each raider is going for, and the chance that the defence holds."""
    with _holder(exercise, server, credentials) as client:
        outlooks = client.forecast(exercise)
    if as_json:
        return _print_message(pb.ForecastResponse(outlooks=outlooks))
    for each in outlooks:
        aims = [(aim.entity_id, *max(aim.chances.items(), key=lambda pair: pair[1])) for aim in each.aims]
        title = (
            f"{each.holds:.0%} that the {pb.Side.Name(each.side)[5:].lower()} defence holds for {each.horizon_s:g} s"
        )
        print_table(
            [["aircraft", "going for", "chance"], *([name, asset, f"{chance:.0%}"] for name, asset, chance in aims)],
            title,
        )
    return None if outlooks else typer.echo("No side has assets, defenders and a raider within 150 km.")


def _instruct(exercise: str, server: list[str] | None, credentials: str | None, **instruction: Any) -> None:
    with _holder(exercise, server, credentials) as client:
        _print_exercise(client.instruct(exercise, **instruction))


def _points(client: Client, exercise: str, pairs: list[tuple[float, float]]) -> list[pb.Point]:
    entities = next(client.watch(exercise)).tick.entities
    if not entities:
        raise InputError(f"{exercise} has shown no entity yet, so its kind of position is not known")
    if entities[0].HasField("geodetic"):
        return [pb.Point(geodetic=pb.Geodetic(latitude_deg=first, longitude_deg=second)) for first, second in pairs]
    return [pb.Point(local=pb.Local(east_m=1000 * first, north_m=1000 * second)) for first, second in pairs]


def swap(exercise: Name, team: str, policy: str, server: Servers = None, credentials: Credentials = None) -> None:
    """Give a team another policy, in flight."""
    _instruct(exercise, server, credentials, swap=pb.SwapPolicy(team=team, policy=policy))


def send(
    exercise: Name,
    aircraft: str,
    to: Annotated[str | None, typer.Option(metavar="ID", help="An entity to go for.")] = None,
    point: Annotated[str | None, typer.Option(metavar="PLACE", help=f"{_PLACE}.")] = None,
    back: Annotated[bool, typer.Option("--back", help="Hand it back to its policy.")] = False,
    server: Servers = None,
    credentials: Credentials = None,
) -> None:
    """Send one aircraft to a target or a point, or hand it back."""
    if bool(to) + bool(point) + back != 1:
        raise InputError("give one of --to, --point and --back")
    pairs = parse_pairs([point] if point else [], "the place", _PLACE)
    with _holder(exercise, server, credentials) as client:
        place = _points(client, exercise, pairs)[0] if pairs else None
        order = (
            pb.SendAircraft(entity_id=aircraft, goal_id=to) if to else pb.SendAircraft(entity_id=aircraft, point=place)
        )
        _print_exercise(client.instruct(exercise, send=order))


def hold(
    exercise: Name,
    release: Annotated[bool, typer.Option("--release", help="Let the fight go on.")] = False,
    server: Servers = None,
    credentials: Credentials = None,
) -> None:
    """Stop the fight: every served aircraft orbits where it is."""
    _instruct(exercise, server, credentials, hold=not release)


def area(
    exercise: Name,
    corner: Annotated[
        list[str] | None, typer.Option(metavar="PLACE", help=f"{_PLACE}. Give three or more, in order.")
    ] = None,
    remove: Annotated[bool, typer.Option("--remove")] = False,
    server: Servers = None,
    credentials: Credentials = None,
) -> None:
    """Keep served aircraft inside a training area."""
    if bool(corner) == remove:
        raise InputError("give either --corner, three times or more, or --remove")
    pairs = parse_pairs(corner or [], "the place", _PLACE)
    with _holder(exercise, server, credentials) as client:
        corners = _points(client, exercise, pairs) if pairs else []
        _print_exercise(client.instruct(exercise, area=pb.Area(corners=corners)))


def bookmark(
    exercise: Name, note: Annotated[str, typer.Argument()] = "", server: Servers = None, credentials: Credentials = None
) -> None:
    """Mark this moment for the debrief."""
    _instruct(exercise, server, credentials, bookmark=note)


def presets(
    name: Annotated[str | None, typer.Argument(help="Otherwise: list them.")] = None,
    save: Annotated[
        str | None, typer.Option(metavar="EXERCISE", help="Save this exercise's preferences under the name.")
    ] = None,
    apply: Annotated[str | None, typer.Option(metavar="EXERCISE")] = None,
    delete: Annotated[bool, typer.Option("--delete")] = False,
    server: Servers = None,
    credentials: Credentials = None,
) -> None:
    """List, save, apply or delete presets."""
    if bool(save) + bool(apply) + delete != (name is not None):
        raise InputError("give a preset's name with one of --save, --apply and --delete, or nothing to list them")
    if exercise := save or apply:
        return _instruct(exercise, server, credentials, **{"save_preset" if save else "apply_preset": name})
    with Client((server or [DEFAULT_ADDRESS])[0], credentials=credentials) as client:
        if name is not None:
            client.delete_preset(name)
        for preset in (saved := client.presets()):
            _print_teams(preset.teams, preset.name)
    return None if saved else typer.echo("There are no presets.")


def adapt(
    exercise: Name,
    trainee: Annotated[str, typer.Option(metavar="NAME")] = "",
    aircraft: Annotated[
        list[str] | None, typer.Option(metavar="ID", help="The trainee's. Repeat it for a flight.")
    ] = None,
    target: Annotated[float, typer.Option(help="The chance of success to aim for.")] = 0.7,
    scenario: Annotated[
        str, typer.Option(help="What to keep the proficiency under. Otherwise: the numbers on each side.")
    ] = "",
    off: Annotated[bool, typer.Option("--off")] = False,
    server: Servers = None,
    credentials: Credentials = None,
) -> None:
    """Let the trainer set the difficulty between episodes, to suit a trainee."""
    if bool(trainee) == off:
        raise InputError("give either --trainee with --aircraft, or --off")
    _instruct(
        exercise,
        server,
        credentials,
        coaching=pb.Coaching(trainee=trainee, entity_ids=aircraft, target=target, scenario=scenario),
    )


def metrics(server: Server = DEFAULT_ADDRESS, credentials: Credentials = None) -> None:
    """Print a server's metrics, in Prometheus's text format."""
    with Client(server, credentials=credentials) as client:
        typer.echo(client.metrics(), nl=False)


def _values(preferences: Mapping[str, float]) -> str:
    return " ".join(f"{name}={value:g}" for name, value in sorted(preferences.items()))


def _print_teams(teams: Iterable[pb.Team], title: str) -> None:
    rows = [["team", "policy", "aircraft", "settings"]]
    for team in teams:
        rows.append([team.name, team.policy, "all", _values(team.preferences)])
        for entity_id, own in sorted(team.aircraft.items()):
            sent = f" goal={own.goal_id}" if own.goal_id else " sent to a point" * own.HasField("point")
            rows.append(["", "", entity_id, _values(own.preferences) + sent])
    print_table(rows, title)


def _print_exercise(exercise: pb.Exercise, where: str = "") -> None:
    rules, states = (
        exercise.rules,
        {
            "waiting for its simulator to come back": not exercise.connected,
            "recording": exercise.recording == pb.RECORDING_ON,
            "the fight is stopped": exercise.rules.hold,
            "in a training area": exercise.rules.area.corners,
        },
    )
    _print_teams(
        exercise.teams, ", ".join([f"{exercise.name}{where} at {exercise.time_s:g} s", *filter(states.get, states)])
    )
    if rules.coaching.trainee:
        reason = (
            rules.coaching.reason or "from the next episode."
        ) + " Your own difficulty stands." * rules.coaching.overruled
        typer.echo(printable(f"Adaptive training for {rules.coaching.trainee}: {reason}"))
    if exercise.notices:
        print_table(
            [["notice", "entity", ""], *([each.code, each.entity_id, each.message] for each in exercise.notices)]
        )


def _plain(message: Message) -> dict[str, Any]:
    return MessageToDict(message, preserving_proto_field_name=True, always_print_fields_with_no_presence=True)


def _print_message(message: Message) -> None:
    print_json(_plain(message))
