"""A stream of arrivals from a file of real traffic, and the tracks that were really flown."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

import numpy as np
from pydantic import Field

from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Records
from redair.sim.scenarios.stream import Stream
from redair.sim.scenarios.traffic import FIXES
from redair.sim.simulator import Frame
from redair.sim.traffic.airliner import FASTEST_MPS, NM, SLOWEST_MPS
from redair.sim.traffic.files import read_traffic
from redair.sim.traffic.files.flights import Area, RecordedFlights
from redair.sim.world import Kind, World, empty_entities

_LONGEST_LULL_S = 3600.0
"""A longer wait for the next flight, with the sky empty, is cut to this."""


class RecordedTraffic(Stream):
    """Each flight is due where and when it entered the area, on its track and at its speed, within 200 to 280 kt."""

    name = "recorded_traffic"
    usual_episodes = 1

    file: Path
    airport: str = "EHAM"
    latitude_deg: float = Field(default=FIXES["AMS"][0], ge=-90, le=90)
    longitude_deg: float = Field(default=FIXES["AMS"][1], ge=-180, le=180)
    """Of the fix."""
    range_nm: float = Field(default=60, ge=20, le=200)

    @cached_property
    def traffic(self) -> RecordedFlights:
        frame = LocalFrame(self.latitude_deg, self.longitude_deg)
        return read_traffic(self.file, Area(self.airport.upper(), frame, self.range_nm * NM))

    @cached_property
    def _due_s(self) -> np.ndarray:
        """On a clock that starts just before the first."""
        flights = self.traffic.flights
        due_s = np.array([each.due_s for each in flights])
        busy_s = np.maximum.accumulate([each.due_s if each.points is None else each.points[-1, 0] for each in flights])
        cut_s = np.append(0, np.maximum(due_s[1:] - busy_s[:-1] - _LONGEST_LULL_S, 0)).cumsum()
        return np.asarray(due_s - cut_s - due_s[0] + 1)

    @property
    def count(self) -> int:
        return len(self.traffic.flights)

    @property
    def has_tracks(self) -> bool:
        return self.traffic.flights[0].points is not None

    def ids(self) -> list[str]:
        return [f"{number} {flight.name}" for number, flight in enumerate(self.traffic.flights, 1)] + ["fix"]

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        flights = self.traffic.flights
        speeds_mps = np.clip([each.speed_mps for each in flights], SLOWEST_MPS, FASTEST_MPS)
        aircraft = self.lay_out(entities, np.array([each.place_m for each in flights]), speeds_mps)
        aircraft["track_rad"], aircraft["wake"] = [each.track_rad for each in flights], [each.wake for each in flights]
        aircraft["kind"], aircraft["scheduled_time_s"] = Kind.NONE, self._due_s

    def replay(self) -> Iterator[Frame]:
        """The recorded tracks, a second at a time. A flight lands where its track ends, not at the fix."""
        world = World(empty_entities(1, self.count + 1), np.zeros(1), np.zeros(1, np.int64))
        self.place(world.entities, np.random.default_rng(0))
        yield Frame(world, 0.0)
        states, row = [], world.entities[0]
        for slot, (flight, due_s) in enumerate(zip(self.traffic.flights, self._due_s, strict=True)):
            assert flight.points is not None
            states.append(_each_second(flight.points - [flight.due_s - due_s, 0, 0, 0], row[slot]))
        seconds = np.concatenate([each[0] for each in states])
        slots = np.concatenate([np.full(len(each[0]), slot) for slot, each in enumerate(states)])
        records, order = np.concatenate([each[1] for each in states]), np.argsort(seconds, kind="stable")
        for now in np.split(order, np.flatnonzero(np.diff(seconds[order])) + 1):
            row[slots[now]], world.time_s[0] = records[now], seconds[now[0]]
            yield Frame(world, 1.0)


def _each_second(points: np.ndarray, aircraft: np.void) -> tuple[np.ndarray, Records]:
    seconds = np.arange(np.ceil(points[0, 0]), np.ceil(points[-1, 0]) + 1)
    records = np.full(len(seconds), aircraft)
    for axis, field in enumerate(("east_m", "north_m", "up_m"), 1):
        records[field] = np.interp(seconds, points[:, 0], points[:, axis])
    # Velocity is taken over half a minute, or noise in the positions would count as work.
    ends = [np.clip(seconds + shift_s, points[0, 0], points[-1, 0]) for shift_s in (-15, 15)]
    before, after = (np.interp(each, points[:, 0], points[:, 2] + 1j * points[:, 1]) for each in ends)
    velocities = (after - before) / (ends[1] - ends[0])
    records["track_rad"], records["speed_mps"] = np.angle(velocities), np.abs(velocities)
    records["kind"], records["scheduled_time_s"] = Kind.AIRCRAFT, np.nan
    records["kind"][-1] = Kind.NONE
    return seconds, records
