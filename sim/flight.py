"""The flight model: level turns at a limited rate, eased in by an optional lag."""

import math

import numpy as np

from redair.sim.commands import Status
from redair.sim.kernel import Ints, Records, fastest_turn, lean_kernel, sine_and_cosine, wrap
from redair.sim.world import Kind

AIRFRAME = np.dtype(
    [
        ("lag_s", "f8"),
        ("acceleration_mps2", "f8"),
        ("turn_rate_radps", "f8"),
        ("wanted_track_rad", "f8"),
        ("allowed_rate_radps", "f8"),
        ("wanted_speed_mps", "f8"),  # 0: keep the present speed.
    ],
    align=True,
)


@lean_kernel
def take_commands(airframes: Records, members: Ints, commands: Records) -> None:
    for row in range(members.shape[0]):
        for member in range(members.shape[1]):
            command = commands[row, member]
            if command.status != Status.NONE:
                airframe = airframes[row, members[row, member]]
                airframe.wanted_track_rad = command.track_rad
                airframe.allowed_rate_radps = command.turn_rate_radps
                airframe.wanted_speed_mps = 0.0 if math.isnan(command.speed_mps) else command.speed_mps


@lean_kernel
def advance(entities: Records, airframes: Records, step_s: float) -> None:
    """Move every aircraft by one step of at most a second."""
    for row in range(entities.shape[0]):
        for slot in range(entities.shape[1]):
            aircraft = entities[row, slot]
            if aircraft.kind != Kind.AIRCRAFT:
                continue
            airframe = airframes[row, slot]
            limit = min(airframe.allowed_rate_radps, fastest_turn(aircraft))
            error = wrap(airframe.wanted_track_rad - aircraft.track_rad)
            rate = min(max(error / max(step_s, 1.5 * airframe.lag_s), -limit), limit)
            if airframe.lag_s > 0:
                rate += (airframe.turn_rate_radps - rate) * math.exp(-step_s / airframe.lag_s)
            airframe.turn_rate_radps = rate
            if airframe.wanted_speed_mps > 0:
                most = airframe.acceleration_mps2 * step_s
                aircraft.speed_mps += min(max(airframe.wanted_speed_mps - aircraft.speed_mps, -most), most)
            # The chord of an arc points along the track at the arc's middle.
            sine, cosine = sine_and_cosine(aircraft.track_rad + 0.5 * rate * step_s)
            aircraft.east_m += aircraft.speed_mps * step_s * sine
            aircraft.north_m += aircraft.speed_mps * step_s * cosine
            aircraft.track_rad = wrap(aircraft.track_rad + rate * step_s)
