"""Commands to messages and back, and a controller's profile as a Policy message."""

import math
from collections.abc import Mapping
from typing import Any

from redair.proto import redair_pb2 as pb
from redair.sim.controller import Preference, Profile
from redair.sim.kernel import GRAVITY_MPS2


def write_command(
    orders: pb.Orders,
    entity_id: str,
    present_speed_mps: float,
    track_rad: float,
    turn_rate_radps: float,
    speed_mps: float,
    target_id: str,
    status: Any,
    activity: str,
) -> None:
    command = orders.commands.add()
    command.entity_id, command.target_id, command.activity, command.status = entity_id, target_id, activity, status
    command.track_deg = math.degrees(track_rad) % 360 % 360  # Once gives 360 for a tiny negative angle.
    command.turn_rate_dps = math.degrees(turn_rate_radps)
    command.load_factor = math.hypot(1, turn_rate_radps * present_speed_mps / GRAVITY_MPS2)
    if not math.isnan(speed_mps):
        command.speed_mps = speed_mps


def read_command(command: pb.Command, uids: Mapping[str, int], north_rad: float) -> tuple[float, ...]:
    """A COMMAND record, without its activity and notices."""
    return (
        math.radians(command.track_deg) + north_rad,
        math.radians(command.turn_rate_dps),
        command.speed_mps if command.HasField("speed_mps") else math.nan,
        uids.get(command.target_id, 0),
        command.status,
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
        )
        for each in profile.preferences
    ]
    return pb.Policy(
        name=name,
        summary=profile.summary,
        preferences=preferences,
        needs=profile.needs,
        decision_period_s=profile.decision_period_s,
    )


def read_policy(policy: pb.Policy) -> Profile:
    preferences = tuple(
        Preference(each.name, each.minimum, each.maximum, each.default_value, each.minimum_label, each.maximum_label)
        for each in policy.preferences
    )
    return Profile(policy.summary, preferences, tuple(policy.needs), policy.decision_period_s)
