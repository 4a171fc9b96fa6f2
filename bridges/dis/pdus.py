"""The few PDUs that a player needs, from and to datagrams. All are big-endian."""

import math
import struct
from dataclasses import dataclass

import numpy as np

from redair.sim.kernel import Records

ENTITY_STATE, START, STOP, ACKNOWLEDGE = 1, 13, 14, 15
FROZEN, GONE, DESTROYED = 1 << 21, 1 << 23, 3 << 3
"""Bits of an entity's appearance."""
PLATFORM, AIR = 1, 2
EVERYONE = 0xFFFF
HOUR_S = 3600.0
STATE = np.dtype(
    [
        ("header", "V12"),
        ("id", ">u2", 3),  # Site, application and entity.
        ("force", "u1"),
        ("parameters", "u1"),
        ("kind", "u1"),
        ("domain", "u1"),
        ("country", ">u2"),
        ("category", "u1", 4),
        ("other_type", "V8"),
        ("velocity", ">f4", 3),
        ("location", ">f8", 3),
        ("orientation", ">f4", 3),  # ψ, θ and φ, from the earth-centred axes.
        ("appearance", ">u4"),
        ("algorithm", "u1"),
        ("other_reckoning", "V15"),
        ("acceleration", ">f4", 3),
        ("spin", ">f4", 3),
        ("character_set", "u1"),
        ("marking", "S11"),
        ("capabilities", ">u4"),
    ]
)
_HEADER, _MOTION = struct.Struct(">BBBBIH2x"), struct.Struct(">36x3f3d3fI16x6f")
_START, _STOP, _ACKNOWLEDGE = struct.Struct(">12x6HiI8xI"), struct.Struct(">12x6HiIB3xI"), struct.Struct(">8HI")
_SIZES = {ENTITY_STATE: STATE.itemsize, START: _START.size, STOP: _STOP.size}
_MANAGEMENT_FAMILY, _ABLE_TO_COMPLY = 5, 1


class Malformed(ValueError):
    """The text is one of a few causes, fit to count by."""


@dataclass(frozen=True, slots=True)
class State:
    stamp_s: float
    """Past the hour, on its sender's clock."""
    data: bytes
    """One STATE."""


@dataclass(frozen=True, slots=True)
class Request:
    """A Start/Resume or a Stop/Freeze."""

    kind: int
    sender: tuple[int, ...]
    receiver: tuple[int, ...]
    at_s: float
    """When to act, since 1970. 0: at once."""
    reason: int
    number: int


def _seconds(stamp: int) -> float:
    return (stamp >> 1) * HOUR_S / 2**31


def read_datagram(datagram: bytes, exercise: int) -> list[State | Request]:
    """The PDUs of one exercise and of the kinds above. Raises Malformed if any part of the bundle is."""
    pdus: list[State | Request] = []
    start = 0
    while start < len(datagram) or not datagram:
        if len(datagram) - start < _HEADER.size:
            raise Malformed("shorter than a header")
        version, its_exercise, kind, _, stamp, length = _HEADER.unpack_from(datagram, start)
        if version not in (6, 7):
            raise Malformed("not version 6 or 7")
        if not _SIZES.get(kind, _HEADER.size) <= length <= len(datagram) - start:
            raise Malformed("a length that does not fit")
        if its_exercise == exercise and kind == ENTITY_STATE:
            pdus.append(State(_seconds(stamp), _checked(datagram[start : start + STATE.itemsize])))
        elif its_exercise == exercise and kind in (START, STOP):
            fields = (_START if kind == START else _STOP).unpack_from(datagram, start)
            at_s, reason = fields[6] * HOUR_S + _seconds(fields[7]), fields[8] if kind == STOP else 0
            pdus.append(Request(kind, fields[:3], fields[3:6], at_s, reason, fields[-1]))
        start += length
        if datagram[start : start + 1] == b"\0":  # Version 7 pads each PDU of a bundle to eight bytes.
            start += -start % 8
    return pdus


def _checked(state: bytes) -> bytes:
    values = _MOTION.unpack_from(state)
    if not values[9] & GONE:
        if not 6.3e6 < math.hypot(*values[3:6]) < 5e7:
            raise Malformed("a location that is not near the earth")
        if not math.hypot(*values[:3], *values[6:9], *values[10:]) < 2e4:
            raise Malformed("motion that is not finite, or is absurd")
    return state


@dataclass(frozen=True)
class Sender:
    version: int
    exercise: int
    site: int
    application: int

    def _header(self, kind: int, family: int, time_s: float, length: int) -> bytes:
        stamp = int(time_s % HOUR_S / HOUR_S * 2**31) % 2**31 << 1  # The last bit is 0: our own clock.
        return _HEADER.pack(self.version, self.exercise, kind, family, stamp, length)

    def states(self, states: Records, time_s: float) -> list[bytes]:
        header = self._header(ENTITY_STATE, 1, time_s, STATE.itemsize)
        return [header + each.tobytes()[_HEADER.size :] for each in states[:, None]]

    def is_addressed(self, request: Request) -> bool:
        site, application, _ = request.receiver
        return site in (self.site, EVERYONE) and application in (self.application, EVERYONE)

    def acknowledgement(self, request: Request, time_s: float) -> bytes:
        flag = 3 if request.kind == START else 4
        body = _ACKNOWLEDGE.pack(self.site, self.application, 0, *request.sender, flag, _ABLE_TO_COMPLY, request.number)
        return self._header(ACKNOWLEDGE, _MANAGEMENT_FAMILY, time_s, _HEADER.size + len(body)) + body
