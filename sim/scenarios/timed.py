"""One airliner that must reach a fix on time: Vonk's experiment 1, and his section 4-5."""

from typing import Annotated

import numpy as np
from pydantic import Field

from redair.sim.kernel import Floats, Records, kernel
from redair.sim.scenarios.scenario import numbered
from redair.sim.scenarios.traffic import Traffic, polar
from redair.sim.settings import Span, within
from redair.sim.traffic.airliner import KNOT, NM, direct_path
from redair.sim.world import Kind, World

_SUGOL_NM, _SUGOL_DEG = 28.980, 307.367
"""From EH609."""


class TimedArrival(Traffic):
    name = "timed_arrival"
    policy = "timed-arrival"

    speed_mps: Annotated[Span, within(50, 700)] = (250 * KNOT, 250 * KNOT)
    reach_nm: float = Field(default=0.5, gt=0, le=10)
    range_nm: Annotated[Span, within(0, 500)] = (_SUGOL_NM, _SUGOL_NM)
    bearing_deg: Annotated[Span, within(0, 360)] = (_SUGOL_DEG, _SUGOL_DEG)
    """Of the start, from the fix."""
    start_off_deg: Annotated[Span, within(-180, 180)] = (0, 0)
    """The first track, less the bearing of the fix."""
    to_lose_s: Annotated[Span, within(-3600, 3600)] = (0, 100)
    """The scheduled time, less that of the shortest path."""
    gives_up_s: float | None = Field(default=None, gt=0)
    """The episode ends once the aircraft cannot be less late than this."""
    overtime_s: float = Field(default=400, gt=0, le=86_400)
    """How long after the scheduled time the episode runs out."""

    @property
    def count(self) -> int:
        return 1

    def fix_ids(self) -> list[str]:
        return ["EH609"]

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        shape = len(entities), 1
        start_m = polar(rng.uniform(*self.range_nm, shape), rng.uniform(*self.bearing_deg, shape))
        aircraft = self.lay_out(entities, start_m, self.draw_speeds(len(entities), rng))
        aircraft["track_rad"] += np.radians(rng.uniform(*self.start_off_deg, shape))
        aircraft["scheduled_time_s"][:, 0] = direct_s(entities) + rng.uniform(*self.to_lose_s, len(entities))

    def limit_s(self, entities: Records) -> Floats:
        lands_s: Floats = np.maximum(entities["scheduled_time_s"][:, 0], direct_s(entities))
        return lands_s + self.overtime_s

    def slack_s(self, world: World, speed_mps: float = 0.0) -> Floats:
        """(rows,): the time left to lose, by the 4D predictor, at its present speed unless one is given."""
        slack_s: Floats = world.entities["scheduled_time_s"][:, 0] - world.time_s - direct_s(world.entities, speed_mps)
        return slack_s

    def happen(self, world: World) -> None:
        super().happen(world)
        if self.gives_up_s:
            world.entities["kind"][self.slack_s(world) < -self.gives_up_s, 0] = Kind.NONE


class WideTimedArrival(TimedArrival):
    """From any bearing and on any track, with up to 300 s to lose."""

    name = "timed_arrival_wide"

    bearing_deg: Annotated[Span, within(0, 360)] = (0, 360)
    start_off_deg: Annotated[Span, within(-180, 180)] = (-180, 180)
    to_lose_s: Annotated[Span, within(-3600, 3600)] = (0, 300)


class RouteSelection(TimedArrival):
    """It must pass one of a row of waypoints, which lies across the track half way to the fix."""

    name = "route_selection"

    waypoints_nm: tuple[float, ...] = Field(default=(0, 5, 8, 11), min_length=1, max_length=16)
    """To the right of the track."""

    def fix_ids(self) -> list[str]:
        return ["EH609", *numbered("waypoint", len(self.waypoints_nm))]

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        super().place(entities, rng)
        start_m = entities["north_m"][:, :1] + 1j * entities["east_m"][:, :1]
        places_m = start_m / 2 - 1j * NM * np.array(self.waypoints_nm) * np.exp(1j * np.angle(start_m))
        waypoints = entities[:, 2:]
        waypoints["east_m"], waypoints["north_m"], waypoints["radius_m"] = places_m.imag, places_m.real, NM


@kernel
def direct_s(entities: Records, speed_mps: float = 0.0) -> Floats:
    """Slot 0 to slot 1 by the shortest path. Inside the circle, it is less the time since it entered."""
    seconds = np.empty(len(entities))
    for row in range(len(entities)):
        aircraft, fix = entities[row, 0], entities[row, 1]
        inside_m = max(fix.radius_m - np.hypot(aircraft.east_m - fix.east_m, aircraft.north_m - fix.north_m), 0.0)
        length_m = direct_path(aircraft, fix, fix.radius_m)[0] - inside_m
        seconds[row] = length_m / (speed_mps if speed_mps > 0 else aircraft.speed_mps)
    return seconds
