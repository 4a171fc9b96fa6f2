"""Commands as numbers and out of messages, and a controller's profile as a Policy message."""

import math
from collections.abc import Mapping

import numpy as np

from redair.proto import redair_pb2 as pb
from redair.sim.controller import Preference, Profile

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
