"""What a recording holds, and how a run of ticks is packed. docs/recordings.md describes the file."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import zstandard

from redair.proto.orders import ORDER
from redair.proto.ticks import Picture
from redair.proto.wire import CommandWriter
from redair.server.teams import Settings
from redair.sim.kernel import Floats, Records

FORMAT_VERSION = 1
METADATA = "redair.recording"
SETTINGS, CAST, TICKS, INSTRUCTIONS, NOTICES = "/settings", "/cast", "/ticks", "/instructions", "/notices"
TICKS_ENCODING = "redair.ticks"
KEPT = [name for name in ORDER.names or () if name != "load_factor"]
"""A load factor follows from the turn rate and the speed."""
_LARGEST_BYTES = 2**29


@dataclass(slots=True)
class Moment:
    """One tick and its answer. Nothing in it ever changes."""

    picture: Picture
    settings: Settings
    orders: Records
    flown: Sequence[tuple[str, Sequence[str]]]
    """Each order's entity id, and its policy's activities."""
    ids: Sequence[str]
    """Of the picture's entities, and then an empty one."""
    writer: CommandWriter
    """Of these orders."""


def as_kept(orders: Records) -> Floats:
    """(..., fields of KEPT). Single precision is good to 0.00003°, and halves what commands take."""
    return np.stack([orders[name] for name in KEPT], axis=-1).astype(np.float32).astype(float)


def pack(moments: Sequence[Moment]) -> bytes:
    """Ticks with one cast. A smooth column's second differences are small, so its high bytes compress to nothing."""
    columns = (
        np.array([each.picture.time_s for each in moments]),
        np.stack([each.picture.numbers for each in moments]),
        as_kept(np.stack([each.orders for each in moments])),
    )
    bits = np.concatenate([each.reshape(len(moments), -1) for each in columns], axis=1).view(np.int64)
    for first in (1, 2):
        bits[first:] -= bits[first - 1 : -1].copy()
    folded = ((bits << 1) ^ (bits >> 63)).astype("<i8")
    planes = folded.view(np.uint8).reshape(*bits.shape, 8).T
    return zstandard.ZstdCompressor(write_checksum=True).compress(planes.tobytes())


def unpack(data: bytes, entities: int, flown: int) -> tuple[Floats, Floats, Floats]:
    """Times (ticks,), numbers (ticks, entities, 8) and orders (ticks, flown, fields of KEPT)."""
    if not 0 <= zstandard.frame_content_size(data) <= _LARGEST_BYTES:
        raise ValueError("a run of ticks is larger than any that redair writes")
    width = 1 + 8 * entities + len(KEPT) * flown
    planes = np.frombuffer(zstandard.decompress(data), np.uint8).reshape(8, width, -1)
    folded = np.ascontiguousarray(planes.T).view("<u8")[..., 0]
    bits = ((folded >> np.uint64(1)) ^ -(folded & np.uint64(1))).view(np.int64)
    for first in (1, 0):
        np.cumsum(bits[first:], axis=0, out=bits[first:])
    times, numbers, orders = np.split(bits.view(float), [1, 1 + 8 * entities], axis=1)
    return times[:, 0], numbers.reshape(len(bits), entities, 8), orders.reshape(len(bits), flown, len(KEPT))
