"""Where and when each flight of a file enters the area, whatever the file's format."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from redair.sim.errors import InputError
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Floats
from redair.sim.traffic.airliner import NM
from redair.sim.traffic.tracks import without_spikes
from redair.sim.traffic.wake import category_of

FOOT = 0.3048
NEAREST_ENTRY_M = 15 * NM
"""A flight that starts nearer than this is all but landing already."""
_AIRPORT_M, _LANDING_M, _LOW_M = 5 * NM, 150.0, 900.0
_HEADING_OVER_S = 60.0


@dataclass(frozen=True)
class Area:
    airport: str
    frame: LocalFrame
    radius_m: float


@dataclass(frozen=True)
class Flight:
    name: str
    wake: int
    due_s: float
    place_m: complex
    """North + i·east of the fix."""
    track_rad: float
    speed_mps: float
    points: Floats | None = None
    """(n, 4) of time, east, north and up, from its entry to its landing, if they were recorded."""


@dataclass
class RecordedFlights:
    area: Area
    flights: list[Flight] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    """The reason, by flight."""
    assumed: dict[str, str] = field(default_factory=dict)
    _uses: dict[str, int] = field(default_factory=lambda: defaultdict(int))

    def name(self, callsign: str) -> str:
        """A callsign that is used again gets a number."""
        callsign = callsign.strip().upper()[:64]
        self._uses[callsign] += 1
        return callsign if self._uses[callsign] == 1 else f"{callsign} ({self._uses[callsign]})"

    def bound_here(self, name: str, destination: str) -> bool:
        if destination.upper() != self.area.airport:
            self.left_out[name] = f"it is not bound for {self.area.airport}"
        return name not in self.left_out

    def wake(self, name: str, icao_type: str) -> int:
        if not (category := category_of(icao_type)):
            what = f"its type {icao_type.upper()[:20]} is not listed" if icao_type.strip(" *") else "it has no type"
            self.assumed[name] = f"{what}, so its wake category is taken as D"
        return category

    def add_track(self, callsign: str, icao_type: str, points: Floats) -> None:
        """`points` is (n, 4) of time, latitude, longitude and height, in any order. Heights may be NaN."""
        points = points[np.isfinite(points[:, :3]).all(axis=1) & (np.abs(points[:, 1]) <= 90)]
        east, north, _ = self.area.frame.to_local(points[:, 1], points[:, 2])
        points = without_spikes(np.stack([points[:, 0], east, north, points[:, 3]], axis=1))
        first = True
        while first or (self._landing(points) or 0) > 0:
            name, first = self.name(callsign), False
            try:
                points = self._add_arrival(name, icao_type, points)
            except InputError as error:
                self.left_out[name] = str(error)
                return

    def _landing(self, points: Floats) -> int | None:
        """The first point on the ground at the airport, after being well away. A track may just stop there, low."""
        ranges_m = np.hypot(points[:, 1], points[:, 2])
        near = (ranges_m < _AIRPORT_M) & np.maximum.accumulate(ranges_m > NEAREST_ENTRY_M)
        down = near & (points[:, 3] < _LANDING_M)
        down[-1:] |= near[-1:] & ~(points[-1:, 3] > _LOW_M)
        return int(down.argmax()) if down.any() else None

    def _add_arrival(self, name: str, icao_type: str, points: Floats) -> Floats:
        """Returns the points after its landing."""
        if len(points) < 2:
            raise InputError("it has fewer than two usable positions")
        ranges_m, landing = np.hypot(points[:, 1], points[:, 2]), self._landing(points)
        if landing is None and ranges_m.max() <= NEAREST_ENTRY_M:
            raise InputError(f"it is never {NEAREST_ENTRY_M / NM:g} NM from the fix")
        if landing is None:
            height = "" if np.isnan(points[-1, 3]) else f" at {points[-1, 3] / FOOT:,.0f} ft"
            raise InputError(f"it does not land here: its track ends {ranges_m[-1] / NM:,.0f} NM from the fix{height}")
        arrival, outside = points[: landing + 1], np.flatnonzero(ranges_m[:landing] >= self.area.radius_m)
        if len(outside):
            before, after = arrival[outside[-1]], arrival[outside[-1] + 1]
            share = crossing(complex(before[2], before[1]), complex(after[2], after[1]), self.area.radius_m)
            arrival = np.vstack([before + share * (after - before), arrival[outside[-1] + 1 :]])
        elif ranges_m[0] < NEAREST_ENTRY_M:
            arrival = arrival[ranges_m[:landing].argmax() :]  # A local flight arrives from its farthest point.
        span_s = min(_HEADING_OVER_S, arrival[-1, 0] - arrival[0, 0])
        east, north = (np.interp(arrival[0, 0] + span_s, arrival[:, 0], arrival[:, axis]) for axis in (1, 2))
        place_m = complex(arrival[0, 2], arrival[0, 1])
        velocity = (complex(north, east) - place_m) / span_s
        wake = self.wake(name, icao_type)
        self.flights.append(
            Flight(name, wake, arrival[0, 0], place_m, float(np.angle(velocity)), abs(velocity), arrival)
        )
        return points[landing + 1 :]

    def remarks(self) -> list[str]:
        """A line for each reason, which names its flights."""
        lines = []
        for what, reasons in ("Left out", self.left_out), ("Assumed", self.assumed):
            names = defaultdict(list)
            for name, reason in sorted(reasons.items()):
                names[reason].append(name)
            lines += [f"{what}: {', '.join(flights)}: {reason}." for reason, flights in names.items()]
        return lines


def crossing(outside: complex, inside: complex, radius_m: float) -> float:
    """How far along the line it enters the circle, from 0 to 1."""
    run = inside - outside
    along = -(outside * run.conjugate()).real / abs(run) ** 2
    return along - float(np.sqrt(along**2 - (abs(outside) ** 2 - radius_m**2) / abs(run) ** 2))


def number(text: str, what: str, line: int) -> float:
    """A decimal comma is read as a point: none of these formats groups digits."""
    try:
        return float(text.replace(",", "."))
    except ValueError:
        raise InputError(f"line {line}: {what} is {text[:40]!r}; expected a number") from None
