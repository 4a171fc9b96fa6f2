"""Numba compilation, and the few scalar functions that kernels in several files share.

Numba's cache does not notice a change to a callee in another file. After editing this one or
geodesy.py, run `make clean`.
"""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
Ints = NDArray[np.integer[Any]]
Bools = NDArray[np.bool_]
Records = NDArray[np.void]

GRAVITY_MPS2 = 9.80665
FIGHTER_LOAD_FACTOR = 4.0
SLOWEST_TURNING_MPS = 50.0
"""A slower aircraft turns at the rate of this speed, which keeps a parked one's commands finite."""

_OPTIONS = {"error_model": "numpy", "no_cfunc_wrapper": True}
_Function = TypeVar("_Function", bound=Callable[..., Any])


def kernel(function: _Function) -> _Function:
    """Compile on first use, and keep the machine code on disk."""
    return cast(_Function, numba.njit(cache=True, nogil=True, **_OPTIONS)(function))


def lean_kernel(function: _Function) -> _Function:
    """A kernel that makes no arrays, and so can do without Numba's reference counting."""
    return cast(_Function, numba.njit(cache=True, nogil=True, _nrt=False, **_OPTIONS)(function))


def inlined(function: _Function, **options: Any) -> _Function:
    """Compile into each calling kernel. It can make no arrays."""
    return cast(_Function, numba.njit(forceinline=True, _nrt=False, **_OPTIONS, **options)(function))


def _series(function: _Function) -> _Function:
    """Inlined, with each multiplication and addition fused."""
    return inlined(function, fastmath={"contract"})


@contextmanager
def on_first_compile(tell: Callable[[], object]) -> Iterator[None]:
    """Calls `tell` once, if the block needs a kernel that is not on disk."""

    class Once(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            if untold:
                untold.pop()()

        def on_end(self, _: object) -> None: ...

    untold = [tell]
    with event.install_listener("numba:compile", Once()):
        yield


def joined(arrays: Sequence[np.ndarray]) -> np.ndarray:
    """A copy of like arrays, end to end. NumPy copies records a field at a time, which takes many times as long."""
    first = arrays[0]
    if len(arrays) == 1:
        return np.ndarray(first.shape, first.dtype, bytearray(first.tobytes()))
    shape = len(first) * len(arrays), *first.shape[1:]
    return np.ndarray(shape, first.dtype, bytearray().join([each.tobytes() for each in arrays]))


@inlined
def wrap(angle_rad: float) -> float:
    """The same direction in [-π, π)."""
    return float(angle_rad - math.tau * np.floor(angle_rad * (1 / math.tau) + 0.5))


@_series
def sine_and_cosine(angle_rad: float) -> tuple[float, float]:
    """Good to 1e-12, from the series at a quarter of the angle. libm's calls would be a third of a step."""
    x = 0.25 * wrap(angle_rad)
    q = x * x
    high = 1 / 362880 - q * (1 / 39916800) + q * q * (1 / 6227020800)
    sine = x * (1 - q * (1 / 6) + q * q * (1 / 120 - q * (1 / 5040)) + (q * q) * (q * q) * high)
    high = 1 / 40320 - q * (1 / 3628800) + q * q * (1 / 479001600 - q * (1 / 87178291200))
    cosine = 1 - q * (1 / 2) + q * q * (1 / 24 - q * (1 / 720)) + (q * q) * (q * q) * high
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


@_series
def direction(east: float, north: float) -> float:
    """atan2, good to 1e-12, from the series about the nearest multiple of 22.5°. It has no branch to mispredict."""
    large, small = max(abs(east), abs(north)), min(abs(east), abs(north))
    first, second = small > 0.2 * large, small > 0.668 * large
    tangent = first * (math.sqrt(2) - 1) + second * (2 - math.sqrt(2))
    x = (small - tangent * large) / (large + tangent * small + 1e-300)
    q = x * x
    high = 1 / 9 - q * (1 / 11) + q * q * (1 / 13 - q * (1 / 15))
    series = 1 - q * (1 / 3) + q * q * (1 / 5 - q * (1 / 7)) + (q * q) * (q * q) * high
    angle = (first + second) * (math.pi / 8) + x * series
    angle = math.pi / 4 - math.copysign(math.pi / 4 - angle, abs(north) - abs(east))
    return math.copysign(math.pi / 2 - math.copysign(math.pi / 2 - angle, north), east)


@inlined
def bearing(aircraft: Any, place: Any) -> float:
    return direction(place.east_m - aircraft.east_m, place.north_m - aircraft.north_m)


@inlined
def opposed(a: Any, b: Any) -> bool:
    return bool(a.side + b.side == 3)  # Blue is 1 and red is 2.


@inlined
def slot_of(entities: Records, row: int, uid: int) -> int:
    """Where in its row the entity with this uid is, or -1."""
    found = uid - 1  # The built-in sim numbers entities by slot.
    if found >= entities.shape[1] or (found >= 0 and entities[row, found].uid != uid):
        found = entities.shape[1] - 1
        while found >= 0 and entities[row, found].uid != uid:
            found -= 1
    return found if found >= 0 and entities[row, found].kind != 0 else -1
