"""The picture that every controller sees: entities as arrays, batch first."""

from dataclasses import dataclass
from enum import IntEnum

import numpy as np

from redair.sim.kernel import Floats, Ints, Records, lean_kernel


class Kind(IntEnum):
    """Numbered as on the wire. A slot of kind NONE is empty."""

    NONE = 0
    AIRCRAFT = 1
    ASSET = 2
    THREAT = 3
    BASE = 4
    FIX = 5


class Side(IntEnum):
    NEUTRAL = 0
    BLUE = 1
    RED = 2


ENTITY = np.dtype(
    [
        ("east_m", "f8"),
        ("north_m", "f8"),
        ("up_m", "f8"),
        ("track_rad", "f8"),  # Clockwise from the frame's north.
        ("speed_mps", "f8"),
        ("radius_m", "f8"),  # A threat's range, or how near counts as reached (0: the policy's default).
        ("max_turn_rate_radps", "f8"),  # 0: the policy's own limit.
        ("scheduled_time_s", "f8"),  # NaN: not scheduled.
        ("uid", "i8"),  # Above 0, and the entity's own for as long as it lasts. Slots may change.
        ("goal", "i8"),  # A uid, or 0.
        ("home", "i8"),  # A uid, or 0.
        ("team", "i2"),  # 0: someone else flies it.
        ("kind", "i2"),
        ("side", "i2"),
        ("wake", "i2"),
    ],
    align=True,
)


def empty_entities(*shape: int) -> Records:
    entities = np.zeros(shape, ENTITY)
    entities["scheduled_time_s"] = np.nan
    return entities


@dataclass(slots=True)
class World:
    """Independent rows, each in a flat frame of its own.

    In the sim a row is one of many worlds. In an exercise it is what one team sees.
    """

    entities: Records
    """(rows, slots) of ENTITY."""
    time_s: Floats
    """(rows,)"""
    episodes: Ints
    """(rows,): a number that differs from one episode to the next."""

    def rows(self, rows: Ints) -> "World":
        """A copy of some rows."""
        return World(self.entities.take(rows, axis=0), self.time_s[rows], self.episodes[rows])

    def at(self, field: str, slots: Ints) -> np.ndarray:
        """One field of the entities in `slots`, which is (rows, n)."""
        values = np.empty(slots.shape, ENTITY[field])
        _gather(self.entities[field], slots, values)
        return values


@lean_kernel
def _gather(field: np.ndarray, slots: Ints, values: np.ndarray) -> None:
    for row in range(slots.shape[0]):
        for column in range(slots.shape[1]):
            values[row, column] = field[row, slots[row, column]]
