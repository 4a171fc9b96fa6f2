"""Entities out of protobuf's bytes, and commands into them. Python takes 0.1 µs to reach each field of a message.

Only the protobuf library meets the network: these kernels read what it has serialised, and it parses what they write.
"""

from collections.abc import Sequence
from itertools import accumulate

import numpy as np
from google.protobuf.descriptor import Descriptor

from redair.proto import redair_pb2 as pb
from redair.sim.kernel import Floats, Ints, Records, inlined, lean_kernel

_VARINT, _DOUBLE, _SIZED = 0, 1, 2


def _tag(message: Descriptor, field: str, wire_type: int) -> int:
    return int(message.fields_by_name[field].number) << 3 | wire_type


_ENTITIES, _COMMANDS = _tag(pb.Tick.DESCRIPTOR, "entities", _SIZED), _tag(pb.Orders.DESCRIPTOR, "commands", _SIZED)
_ID, _TARGET, _ACTIVITY = (_tag(pb.Command.DESCRIPTOR, each, _SIZED) for each in ("entity_id", "target_id", "activity"))
_TRACK, _RATE, _LOAD, _SPEED, _TO_GO = (
    _tag(pb.Command.DESCRIPTOR, each, _DOUBLE)
    for each in ("track_deg", "turn_rate_dps", "load_factor", "speed_mps", "time_to_go_s")
)
_STATUS = _tag(pb.Command.DESCRIPTOR, "status", _VARINT)
_SPARE_BYTES = 64
"""The most that a command takes besides its texts."""


class EntityReader:
    """`layouts` name the same columns for each kind of position, such as "local.east_m". The last is optional."""

    def __init__(self, *layouts: Sequence[str]) -> None:
        entity, self._width = pb.Entity.DESCRIPTOR, len(layouts[0])
        fields = 1 + max(entity.fields_by_number)
        self._columns = np.full((fields, fields), -1)
        """By the number of a position's field, or 0 for the entity itself, and then of the double within it."""
        for layout in layouts:
            for column, path in enumerate(layout):
                outer, _, inner = path.rpartition(".")
                within = entity.fields_by_name[outer] if outer else None
                holder = within.message_type if within and within.message_type else entity
                self._columns[within.number if within else 0, holder.fields_by_name[inner].number] = column

    def read(self, tick: pb.Tick) -> tuple[Floats, bytes]:
        """The numbers in the tick's order, and a key that is the same for as long as all else about them is.

        The optional number is NaN where it is absent, so a NaN that was sent becomes infinite.
        """
        tick.DiscardUnknownFields()
        wire, numbers = np.frombuffer(tick.SerializeToString(), np.uint8), np.zeros((len(tick.entities), self._width))
        key = np.empty(len(wire), np.uint8)
        return numbers, key[: _split(wire, self._columns, numbers, key)].tobytes()


@inlined
def _read_varint(wire: Ints, at: int) -> tuple[int, int]:
    """Its value, and where it ends."""
    value = shift = 0
    while wire[at] >= 128:
        value, shift, at = value | (wire[at] & 127) << shift, shift + 7, at + 1
    return value | wire[at] << shift, at + 1


@lean_kernel
def _split(wire: Ints, columns: Ints, numbers: Floats, key: Ints) -> int:
    at = size = entity_end = position_end = position = 0
    index, last = -1, numbers.shape[1] - 1
    while at < len(wire):
        start = at
        tag, at = _read_varint(wire, at)
        of_tick, kept = start >= entity_end, start + 1
        if tag & 7 == _DOUBLE:
            bits, kept = np.uint64(0), start
            for byte in range(8):
                bits |= np.uint64(wire[at + byte]) << np.uint64(8 * byte)
            value, at = np.uint64(bits).view(np.float64), at + 8
            column = -1 if of_tick else columns[position if start < position_end else 0, tag >> 3]
            if column >= 0:
                numbers[index, column] = np.inf if column == last and np.isnan(value) else value
        else:
            length, at = _read_varint(wire, at)
            if of_tick and tag == _ENTITIES:
                index, entity_end = index + 1, at + length
                numbers[index, last] = np.nan
                key[size], size, kept = 0, size + 1, start  # No field's tag is 0.
            elif of_tick:
                kept = start
            elif tag & 7 == _SIZED and columns[tag >> 3, 1] >= 0:
                position, position_end = tag >> 3, at + length
            else:
                kept = at = at + (length if tag & 7 == _SIZED else 0)
        for place in range(start, kept):
            key[size], size = wire[place], size + 1
    return size


class CommandWriter:
    """`flown` gives each order's entity id and activities. `ids` are the picture's, and then an empty one."""

    def __init__(self, flown: Sequence[tuple[str, Sequence[str]]], ids: Sequence[str]) -> None:
        texts, places = list(ids), {entity_id: place for place, entity_id in enumerate(ids)}
        firsts: dict[Sequence[str], int] = {}
        for activities in dict.fromkeys(each for _, each in flown):
            firsts[activities] = len(texts)
            texts += activities
        encoded = [text.encode() for text in texts]
        self._texts = np.frombuffer(b"".join(encoded), np.uint8)
        self._starts = np.fromiter(accumulate(map(len, encoded), initial=0), np.int64)
        own = [(places[entity_id], firsts[activities], len(activities)) for entity_id, activities in flown]
        self._own, self._nobody = np.array(own, np.int64).reshape(-1, 3), len(ids) - 1
        self._room = len(flown) * (_SPARE_BYTES + 3 * max(map(len, encoded)))

    def write(self, orders: Records, message: pb.Orders) -> None:
        wire = np.empty(self._room, np.uint8)
        message.MergeFromString(
            wire[: _join(orders, self._own, self._nobody, self._texts, self._starts, wire)].tobytes()
        )


@inlined
def _put_varint(wire: Ints, at: int, value: int) -> int:
    while value >= 128:
        wire[at], value, at = value & 127 | 128, value >> 7, at + 1
    wire[at] = value
    return at + 1


@lean_kernel
def _join(orders: Records, own: Ints, nobody: int, texts: Ints, starts: Ints, wire: Ints) -> int:
    at = 0
    for index in range(len(orders)):
        order = orders[index]
        activity = own[index, 1] + order.activity if 0 <= order.activity < own[index, 2] else nobody
        named = (_ID, own[index, 0]), (_TARGET, order.target if order.target >= 0 else nobody), (_ACTIVITY, activity)
        doubles = (
            (_TRACK, order.track_deg),
            (_RATE, order.turn_rate_dps),
            (_LOAD, order.load_factor),
            (_SPEED, order.speed_mps),
            (_TO_GO, float(order.time_to_go_s)),
        )
        wire[at], start = _COMMANDS, at + 4
        wire[start] = _STATUS
        at = _put_varint(wire, start + 1, order.status & 0x7FFF)
        for tag, text in named:
            wire[at] = tag
            at = _put_varint(wire, at + 1, starts[text + 1] - starts[text])
            for place in range(starts[text], starts[text + 1]):
                wire[at], at = texts[place], at + 1
        for tag, value in doubles:
            if not np.isnan(value):
                wire[at], bits = tag, np.float64(value).view(np.uint64)
                for byte in range(8):
                    wire[at + 1 + byte] = bits >> np.uint64(8 * byte)
                at += 9
        size = at - start  # A varint may be padded, so three bytes were left for it.
        wire[start - 3], wire[start - 2], wire[start - 1] = size & 127 | 128, size >> 7 & 127 | 128, size >> 14
    return at
