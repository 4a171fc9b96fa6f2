"""A recording's ticks, answered again by the same policies or by others."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from redair.agents.catalog import find_controller
from redair.agents.policy import Policy
from redair.agents.runtime import Model
from redair.proto import redair_pb2 as pb
from redair.server import instructions
from redair.server.exercise import Exercise
from redair.server.recording.format import Moment, as_kept
from redair.server.recording.reader import Recording, Stretch
from redair.server.teams import Settings, settle
from redair.sim.controller import Controller
from redair.sim.kernel import Floats


@dataclass(frozen=True)
class Changes:
    """They hold throughout, whatever the instructor set."""

    policies: Mapping[str, str] = field(default_factory=dict)
    """By team: a policy's name or file."""
    preferences: Mapping[str, float] = field(default_factory=dict)


def replay(recording: Recording, changes: Changes) -> Iterator[tuple[Moment, Floats, Floats]]:
    """Each tick, with its orders as recorded and as given now, both as `format.as_kept` has them.

    The aircraft fly as they did, whatever they are ordered now.
    """
    exercise, recorded = Exercise(recording.exercise), None
    others = {policy: find_controller(policy) for policy in changes.policies.values()}
    controllers: dict[tuple[str, str], Controller] = {}
    for stretch in recording:
        if not isinstance(stretch, Stretch):
            continue
        if stretch.cast.settings is not recorded:
            recorded, teams = stretch.cast.settings, {}
            for team in recorded.teams:
                key = team.policy, recorded.policies[team.name].version
                if key not in controllers:
                    file = recording.policy_files.get(key[1])
                    controllers[key] = Policy(Model(file, team.policy)) if file else find_controller(team.policy, False)
                teams[team.name] = settle(team, controllers[key])
            settings = Settings(teams, recorded.rules)
            for name, policy in changes.policies.items():
                settings = instructions.swap(settings, pb.SwapPolicy(team=name, policy=policy), others)
            for name, value in changes.preferences.items():
                request = pb.SetPreferencesRequest(preferences={name: value})
                settings = instructions.retune(settings, request, instructions.Known({}, (), None))
            exercise.settings = settings
        for tick in range(len(stretch.time_s)):
            moment = exercise.answer(stretch.picture(tick))
            yield moment, stretch.orders[tick], as_kept(moment.orders)
