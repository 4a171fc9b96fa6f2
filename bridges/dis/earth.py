"""DIS's earth-centred positions, velocities and angles, from and to a place, a track and a speed."""

from functools import cache

import numpy as np
from pyproj import Transformer
from scipy.spatial.transform import Rotation

from redair.bridges.dis.pdus import FROZEN
from redair.sim.kernel import Floats, Records

_NODES, _WEIGHTS = np.polynomial.legendre.leggauss(5)


@cache
def _geocentric() -> Transformer:
    return Transformer.from_pipeline(
        "+proj=pipeline +step +proj=unitconvert +xy_in=deg +xy_out=rad +step +proj=cart +ellps=WGS84"
    )


def _level_axes(latitude_deg: Floats, longitude_deg: Floats) -> Rotation:
    """North, east and down, to the earth-centred axes."""
    return Rotation.from_euler("ZY", np.stack([longitude_deg, -90 - latitude_deg], axis=1), degrees=True)


def to_earth(
    latitude_deg: Floats,
    longitude_deg: Floats,
    altitude_m: Floats,
    track_rad: Floats,
    speed_mps: Floats,
    bank_rad: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Locations, velocities and Euler angles of level flight, each (n, 3)."""
    locations = np.stack(_geocentric().transform(longitude_deg, latitude_deg, altitude_m), axis=1)
    body = _level_axes(latitude_deg, longitude_deg) * Rotation.from_euler("ZX", np.stack([track_rad, bank_rad], axis=1))
    axes = body.as_matrix()
    # Rotation.as_euler warns at θ = ±90°, which is any northbound flight over the equator.
    yaw = np.arctan2(axes[:, 1, 0], axes[:, 0, 0])
    pitch = np.arctan2(-axes[:, 2, 0], np.hypot(axes[:, 0, 0], axes[:, 1, 0]))
    across = np.stack([-np.sin(yaw), np.cos(yaw)], axis=1)
    roll = np.arctan2(-(across * axes[:, :2, 2]).sum(axis=1), (across * axes[:, :2, 1]).sum(axis=1))
    return locations, axes[:, :, 0] * speed_mps[:, None], np.stack([yaw, pitch, roll], axis=1)


def from_earth(locations: Floats, velocities: Floats) -> Floats:
    """(n, 5): latitude, longitude, altitude, true track in degrees, and ground speed."""
    longitude, latitude, altitude = _geocentric().transform(
        locations[:, 0], locations[:, 1], locations[:, 2], direction="INVERSE"
    )
    north, east, _ = _level_axes(latitude, longitude).apply(velocities, inverse=True).T
    return np.stack(
        [latitude, longitude, altitude, np.degrees(np.arctan2(east, north)) % 360, np.hypot(north, east)], axis=1
    )


def dead_reckon(states: Records, elapsed_s: Floats) -> tuple[Floats, Floats]:
    """Locations and velocities. Algorithm 1 is static, 2 to 5 are earth-centred, and 6 to 9 in body axes."""
    algorithms, locations = states["algorithm"], states["location"].astype(float)
    still = ((algorithms == 1) | (states["appearance"] & FROZEN > 0))[:, None]
    velocities, accelerates = states["velocity"].astype(float), np.isin(algorithms, (4, 5, 8, 9))[:, None]
    accelerations, times_s = states["acceleration"] * accelerates, elapsed_s[:, None] * ~still
    moved, now = (velocities + accelerations * times_s / 2) * times_s, velocities + accelerations * times_s
    if (body := (algorithms >= 6) & (algorithms <= 9)).any():
        axes, spins = (
            Rotation.from_euler("ZYX", states["orientation"][body].astype(float)),
            states["spin"][body].astype(float),
        )
        start, change = velocities[body], (accelerations[body] - np.cross(spins, velocities[body])) * accelerates[body]

        def velocity_at(after_s: Floats) -> Floats:
            return np.asarray((axes * Rotation.from_rotvec(spins * after_s)).apply(start + change * after_s))

        half_s = times_s[body] / 2
        moved[body] = sum(
            weight * half_s * velocity_at(half_s * (1 + node)) for node, weight in zip(_NODES, _WEIGHTS, strict=True)
        )
        now[body] = velocity_at(times_s[body])
    return locations + moved, now * ~still
