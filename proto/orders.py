"""Commands to messages and back, and a controller's profile as a Policy message."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence

import numpy as np

from redair.proto import redair_pb2 as pb
from redair.sim.controller import Preference, Profile
from redair.sim.kernel import Records

ORDER = np.dtype(
    [
        ("track_deg", "f8"),
        ("turn_rate_dps", "f8"),
        ("load_factor", "f8"),
        ("speed_mps", "f8"),  # NaN: absent.
        ("time_to_go_s", "i8"),
        ("target", "i8"),  # An index into the picture's entities, or -1.
        ("status", "i8"),
        ("activity", "i8"),  # An index into the policy's activities.
    ]
)
"""A Command, as numbers."""


def write_commands(
    add: Callable[..., pb.Command], orders: Records, flown: Iterable[tuple[str, Sequence[str]]], ids: Sequence[str]
) -> None:
    """`flown` gives each order's entity id and activities. `ids` are the picture's, and then an empty one."""
    for (track, rate, load, speed, to_go_s, target, status, activity), (entity_id, activities) in zip(
        orders.tolist(), flown, strict=True
    ):
        command = add()
        command.entity_id, command.target_id, command.activity = entity_id, ids[target], activities[activity]
        command.track_deg, command.turn_rate_dps, command.load_factor, command.status = track, rate, load, status
        if speed == speed:  # It is not NaN.
            command.speed_mps = speed
        if to_go_s:
            command.time_to_go_s = to_go_s


def read_command(command: pb.Command, uids: Mapping[str, int], north_rad: float) -> tuple[float, ...]:
    """A COMMAND record, without its activity, notices and time to go."""
    return (
        math.radians(command.track_deg) + north_rad,
        math.radians(command.turn_rate_dps),
        command.speed_mps if command.HasField("speed_mps") else math.nan,
        uids.get(command.target_id, 0),
        command.status,
        0,
        0,
        0,
    )


def write_policy(name: str, profile: Profile) -> pb.Policy:
    preferences = [
        pb.Preference(
            name=each.name,
            minimum=each.minimum,
            maximum=each.maximum,
            default_value=each.default,
            minimum_label=each.minimum_label,
            maximum_label=each.maximum_label,
            stops=(each.minimum, *each.between, each.maximum),
            discrete=each.discrete,
        )
        for each in profile.preferences
    ]
    return pb.Policy(
        name=name,
        summary=profile.summary,
        preferences=preferences,
        needs=profile.needs,
        decision_period_s=profile.decision_period_s,
        separation_m=profile.separation_m,
        activities=profile.activities,
    )


def read_policy(policy: pb.Policy) -> Profile:
    preferences = tuple(
        Preference(each.name, each.minimum, each.maximum, each.default_value, each.minimum_label, each.maximum_label)
        for each in policy.preferences
    )
    return Profile(policy.summary, preferences, tuple(policy.needs), policy.decision_period_s)
