"""Numba compilation, and the few scalar functions that kernels in several files share.

Numba's cache does not notice a change to a callee in another file. After editing this one, run
`make clean`.
"""

import math
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[np.void]

GRAVITY_MPS2 = 9.80665
FIGHTER_LOAD_FACTOR = 4.0
SLOWEST_TURNING_MPS = 50.0
"""A slower aircraft turns at the rate of this speed, which keeps a parked one's commands finite."""

_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, and keep the machine code on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def inlined(function: _Function) -> _Function:
    """Compile into each calling kernel, which spares the reference counting of array arguments."""
    return cast(_Function, numba.njit(forceinline=True, error_model="numpy")(function))


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A copy of like arrays, end to end. NumPy's own ways copy records a field at a time, and take many times as long."""
    first = arrays[0]
    if len(arrays) == 1:
        return np.ndarray(first.shape, first.dtype, bytearray(first.tobytes()))
    shape = len(first) * len(arrays), *first.shape[1:]
    return np.ndarray(shape, first.dtype, bytearray().join([each.tobytes() for each in arrays]))


@inlined
def wrap(angle_rad: float) -> float:
    """The same direction in [-π, π)."""
    return float(angle_rad - math.tau * np.floor(angle_rad * (1 / math.tau) + 0.5))


@inlined
def sine_and_cosine(angle_rad: float) -> tuple[float, float]:
    """Good to 1e-12, from the series at a quarter of the angle. libm's calls would be a third of a step."""
    x = 0.25 * wrap(angle_rad)
    q = x * x
    high = -1 / 5040 + q * (1 / 362880 + q * (-1 / 39916800 + q * (1 / 6227020800)))
    sine = x * (1 + q * (-1 / 6 + q * (1 / 120)) + q * q * q * high)
    cosine = math.sqrt(1 - sine * sine)
    sine, cosine = 2 * sine * cosine, 1 - 2 * sine * sine
    return 2 * sine * cosine, 1 - 2 * sine * sine


@inlined
def level_turn_rate(load_factor: float, speed_mps: float) -> float:
    """Radians a second."""
    return GRAVITY_MPS2 * math.sqrt(load_factor**2 - 1) / max(speed_mps, SLOWEST_TURNING_MPS)


@inlined
def fastest_turn(aircraft: Any) -> float:
    """Radians a second: a fighter's limit, or the aircraft's own where that is lower."""
    limit = level_turn_rate(FIGHTER_LOAD_FACTOR, aircraft.speed_mps)
    own: float = aircraft.max_turn_rate_radps
    return own if 0 < own < limit else limit


@inlined
def squared_distance(a: Any, b: Any) -> float:
    return float((a.east_m - b.east_m) ** 2 + (a.north_m - b.north_m) ** 2)


@inlined
def distance(a: Any, b: Any) -> float:
    """Horizontal metres between two entities."""
    return math.sqrt(squared_distance(a, b))


@inlined
def bearing(aircraft: Any, place: Any) -> float:
    return math.atan2(place.east_m - aircraft.east_m, place.north_m - aircraft.north_m)


@inlined
def opposed(a: Any, b: Any) -> bool:
    return bool(a.side + b.side == 3)  # Blue is 1 and red is 2.


@inlined
def slot_of(entities: Records, row: int, uid: int) -> int:
    """Where in its row the entity with this uid is, or -1."""
    found = -1
    if 0 < uid <= entities.shape[1] and entities[row, uid - 1].uid == uid:
        found = uid - 1  # The built-in sim numbers entities by slot.
    elif uid > 0:
        for slot in range(entities.shape[1]):
            if entities[row, slot].uid == uid:
                found = slot
    return found if found >= 0 and entities[row, found].kind != 0 else -1
