"""WGS-84 positions and true tracks to a flat frame, and back."""

from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from redair.sim.kernel import Floats

if TYPE_CHECKING:
    from pyproj import Geod


@cache
def _ellipsoid() -> "Geod":
    from pyproj import Geod  # A tenth of a second, which users of local positions need not pay.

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
        zero = np.zeros(np.shape(latitude_deg))
        out_deg, onward_deg, range_m = _ellipsoid().inv(
            zero + self.longitude_deg,
            zero + self.latitude_deg,
            longitude_deg,
            latitude_deg,
            return_back_azimuth=False,
        )
        bearing = np.radians(out_deg) + self.north_rad
        return range_m * np.sin(bearing), range_m * np.cos(bearing), bearing - np.radians(onward_deg)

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


def on_sphere(latitude_deg: Floats, longitude_deg: Floats) -> Floats:
    """(n, 3) points in metres, good enough to tell which entities are nearest."""
    latitude, longitude = np.radians(latitude_deg), np.radians(longitude_deg)
    ring = np.cos(latitude)
    unit: Floats = np.stack([ring * np.cos(longitude), ring * np.sin(longitude), np.sin(latitude)], axis=-1)
    return 6.371e6 * unit
