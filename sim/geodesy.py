"""WGS-84 positions and true tracks to a flat frame, and back."""

import math
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from redair.sim.kernel import Floats, inlined, kernel

if TYPE_CHECKING:
    from pyproj import Geod


_EQUATOR_M, _ECCENTRICITY_SQUARED = 6378137.0, 6.69437999014e-3
_Vector = tuple[float, float, float]
Site = tuple[_Vector, _Vector, _Vector, _Vector]
"""Its earth-centred position in metres, and its directions east, north and up."""


@cache
def _ellipsoid() -> "Geod":
    from pyproj import Geod  # A tenth of a second, which a server need not pay.

    return Geod(ellps="WGS84")


@dataclass(frozen=True)
class LocalFrame:
    """An azimuthal equidistant map, which is as good at a pole or across 180° as anywhere.

    Fields may be arrays that broadcast against the positions, for many frames at once. Both
    conversions also return each position's `north_rad`: the frame's track less the true track.
    """

    latitude_deg: Floats | float
    longitude_deg: Floats | float
    north_rad: Floats | float = 0.0
    """Where true north points at the origin, clockwise from the frame's north."""

    def to_local(self, latitude_deg: Floats, longitude_deg: Floats) -> tuple[Floats, Floats, Floats]:
        """east_m, north_m, north_rad."""
        given = np.array(
            np.broadcast_arrays(self.latitude_deg, self.longitude_deg, self.north_rad, latitude_deg, longitude_deg),
            float,
        )
        _project_all(given.reshape(5, -1))
        return given[0], given[1], given[2]

    def to_geodetic(self, east_m: Floats, north_m: Floats) -> tuple[Floats, Floats, Floats]:
        """latitude_deg, longitude_deg, north_rad."""
        zero, bearing = np.zeros(np.shape(east_m)), np.arctan2(east_m, north_m)
        longitude_deg, latitude_deg, onward_deg = _ellipsoid().fwd(
            zero + self.longitude_deg,
            zero + self.latitude_deg,
            np.degrees(bearing - self.north_rad),
            np.hypot(east_m, north_m),
            return_back_azimuth=False,
        )
        return latitude_deg, longitude_deg, bearing - np.radians(onward_deg)


@inlined
def site(latitude_deg: float, longitude_deg: float) -> Site:
    sine, cosine = math.sin(math.radians(latitude_deg)), math.cos(math.radians(latitude_deg))
    x, y = math.cos(math.radians(longitude_deg)), math.sin(math.radians(longitude_deg))
    across_m = _EQUATOR_M / math.sqrt(1 - _ECCENTRICITY_SQUARED * sine**2)
    position = across_m * cosine * x, across_m * cosine * y, across_m * (1 - _ECCENTRICITY_SQUARED) * sine
    return position, (-y, x, 0.0), (-sine * x, -sine * y, cosine), (cosine * x, cosine * y, sine)


@inlined
def _dot(a: _Vector, b: _Vector) -> float:
    return a[0] * b[0] + a[1] * b[1] + a[2] * b[2]


@inlined
def _less(a: _Vector, b: _Vector) -> _Vector:
    return a[0] - b[0], a[1] - b[1], a[2] - b[2]


@inlined
def _course(chord: _Vector, at: Site, lean: float) -> tuple[float, float]:
    """East and north, along the geodesic. It leaves the chord's vertical plane by a hair that `lean` scales."""
    east, north = _dot(chord, at[1]), _dot(chord, at[2])
    hair = lean * east * north * at[2][2] ** 2 / (east**2 + north**2 + 1e-300)
    return east - hair * north, north + hair * east


@inlined
def project(origin: Site, turn_rad: float, place: Site) -> tuple[float, float, float]:
    """LocalFrame.to_local for one place, in a tenth of the time of solving for its geodesic.

    The chord is bent into an arc through the angle between the two verticals. That is good to 2 mm at 200 km and
    to 1 m at 1,000 km.
    """
    chord, tilt = _less(place[0], origin[0]), _less(place[3], origin[3])
    chord_m, half = math.sqrt(_dot(chord, chord)), min(0.5 * math.sqrt(_dot(tilt, tilt)), 1.0)
    if chord_m < 1e-6:  # Nothing points the way. At a pole the two norths may still differ.
        return 0.0, 0.0, turn_rad + math.atan2(_dot(place[2], origin[1]), _dot(place[2], origin[2]))
    lean = _ECCENTRICITY_SQUARED * half**2 * (2 / 3)
    (east, north), (on_east, on_north) = _course(chord, origin, lean), _course(chord, place, lean)
    level = math.sqrt(east**2 + north**2)
    east, north = (east / level, north / level) if level > 0 else (0.0, 1.0)
    range_m = chord_m * (math.asin(half) / half if half > 0 else 1.0)
    sine, cosine = math.sin(turn_rad), math.cos(turn_rad)
    converged_rad = math.atan2(east * on_north - north * on_east, north * on_north + east * on_east)
    return range_m * (east * cosine + north * sine), range_m * (north * cosine - east * sine), turn_rad + converged_rad


@kernel
def _project_all(given: Floats) -> None:
    """The first three rows are the frames, and become the results."""
    for each in range(given.shape[1]):
        origin, place = site(given[0, each], given[1, each]), site(given[3, each], given[4, each])
        given[0, each], given[1, each], given[2, each] = project(origin, given[2, each], place)


def on_sphere(latitude_deg: Floats, longitude_deg: Floats) -> Floats:
    """(n, 3) points in metres, good enough to tell which entities are nearest."""
    latitude, longitude = np.radians(latitude_deg), np.radians(longitude_deg)
    ring = np.cos(latitude)
    unit: Floats = np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=-1)
    return 6.371e6 * unit
