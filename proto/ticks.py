"""Ticks to arrays, checked once on the way in, and a World's rows to Ticks."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import compress
from operator import attrgetter
from typing import NamedTuple

import numpy as np

from redair.proto import limits
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused, check_count, check_length
from redair.proto.wire import EntityReader
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Floats, Ints, Records, lean_kernel
from redair.sim.world import Kind

Notices = dict[tuple[str, str], str]
"""Each message by its code and entity id."""


class Label(NamedTuple):
    """The part of an Entity that seldom changes."""

    id: str
    kind: int
    side: int
    team: str
    goal_id: str
    home_id: str
    wake: int
    position: str | None


_LABEL = attrgetter(*Label._fields[:-1])
_ENUMS: dict[str, Sequence[int]] = {
    "kind": pb.Kind.values()[1:],
    "side": pb.Side.values(),
    "wake": pb.WakeCategory.values(),
}
_MOTION = (
    ("track_deg", -1e9, 1e9),
    ("speed_mps", 0, 1e4),
    ("radius_m", 0, 1e8),
    ("max_turn_rate_dps", 0, 1e4),
    ("scheduled_time_s", -1e15, 1e15),
)
_FIELDS = {
    "local": (("local.east_m", -1e8, 1e8), ("local.north_m", -1e8, 1e8), ("local.up_m", -1e8, 1e8), *_MOTION),
    "geodetic": (
        ("geodetic.longitude_deg", -360, 360),
        ("geodetic.latitude_deg", -90, 90),
        ("geodetic.altitude_m", -1e8, 1e8),
        *_MOTION,
    ),
}
_BOUNDS = {frame: np.array([field[1:] for field in fields], float) for frame, fields in _FIELDS.items()}


_READER = EntityReader(*([field[0] for field in fields] for fields in _FIELDS.values()))


@dataclass(frozen=True, slots=True)
class _Cast:
    """Every entity of a Tick, usable or not. The next tick most likely has the same."""

    key: bytes
    order: Ints
    """Their places in the Tick, in order of id."""
    labels: list[tuple[object, ...]]
    frame: str | None
    faults: dict[int, str]
    """What is wrong with a label, by its index."""


@dataclass(slots=True)
class Picture:
    """A Tick's usable entities, in order of id."""

    time_s: float
    episode: int
    frame: str | None
    """"local" or "geodetic". None until some entity has had a position."""
    labels: list[tuple[object, ...]]
    """Plain tuples in the order of Label, which are quicker to make."""
    numbers: Floats
    """(entities, 8): east or longitude, north or latitude, height, then the fields of _MOTION."""
    notices: Notices
    """One for each entity that was left out."""
    cast: _Cast | None = None

    def starts_afresh(self, last: "Picture") -> bool:
        return self.episode != last.episode or self.time_s < last.time_s


def read_tick(tick: pb.Tick, previous: Picture | None = None) -> Picture:
    """Raises Refused for a fault in the structure. `previous` is the exercise's last picture."""
    if not tick.HasField("time_s"):
        raise Refused("the tick has no time_s; expected the simulation time in seconds")
    if not abs(tick.time_s) <= 1e15:
        raise Refused(f"time_s is {tick.time_s}; expected the simulation time in seconds")
    check_count("entities in one tick", len(tick.entities), limits.ENTITIES)
    (sent, key), cast = _READER.read(tick), previous.cast if previous else None
    if cast is None or cast.key != key:
        cast = _read_cast(tick, key, previous)
    numbers, columns, labels = np.empty(sent.shape), np.empty(len(sent), np.int64), cast.labels
    if not _sort_and_check(sent, cast.order, _BOUNDS[cast.frame or "local"], numbers, columns) and not cast.faults:
        return Picture(tick.time_s, tick.episode, cast.frame, labels, numbers, {}, cast)
    notices, usable = {}, columns < 0
    usable[list(cast.faults)] = False
    for index in np.flatnonzero(~usable).tolist():
        label = Label._make(labels[index])
        fault = cast.faults.get(index) or _describe_number(cast.frame or "local", numbers[index], columns[index])
        notices["unusable_entity", label.id] = f"Entity {label.id!r} is left out: {fault}."
    labels = list(compress(labels, usable.tolist()))
    return Picture(tick.time_s, tick.episode, cast.frame, labels, numbers[usable], notices, cast)


def _read_cast(tick: pb.Tick, key: bytes, previous: Picture | None) -> _Cast:
    sent = [(*_LABEL(entity), entity.WhichOneof("position")) for entity in tick.entities]
    order = sorted(range(len(sent)), key=[str(label[0]) for label in sent].__getitem__)
    labels, known = [sent[index] for index in order], previous.cast if previous else None
    if known and labels == known.labels:
        return replace(known, key=key, order=np.array(order, np.int64))
    named = list(map(Label._make, labels))
    frame = _check_structure(named, previous.frame if previous else None)
    faults = {index: fault for index, fault in enumerate(map(_describe_label, named)) if fault}
    return _Cast(key, np.array(order, np.int64), labels, frame, faults)


def _check_structure(labels: Iterable[Label], frame: str | None) -> str | None:
    last_id = None
    for label in labels:
        if not label.id:
            raise Refused("an entity's id is empty; expected an id of its own for each")
        if label.id == last_id:
            raise Refused(f"the id {label.id!r} is used twice; expected an id of its own for each entity")
        if len(label.id) + len(label.team) + len(label.goal_id) + len(label.home_id) > limits.ID_LENGTH:
            for field in ("id", "team", "goal_id", "home_id"):
                check_length(f"an entity's {field}", getattr(label, field))
        last_id, frame = label.id, frame or label.position
        if label.position not in (frame, None):
            raise Refused(
                f"entity {label.id!r} has a {label.position} position; expected {frame}, "
                "because one exercise uses one kind of position throughout"
            )
    return frame


@lean_kernel
def _sort_and_check(sent: Floats, order: Ints, bounds: Floats, numbers: Floats, faults: Ints) -> int:
    """Also writes each entity's first column out of bounds, or -1, and returns how many have one."""
    count = 0
    for index in range(len(numbers)):
        faults[index] = -1
        for column in range(7, -1, -1):
            value = numbers[index, column] = sent[order[index], column]
            if not (bounds[column, 0] <= value <= bounds[column, 1] or (column == 7 and math.isnan(value))):
                faults[index] = column
        count += faults[index] >= 0
    return count


def _describe_label(label: Label) -> str | None:
    if label.position is None:
        return "it has no position; expected geodetic or local"
    for field, allowed in _ENUMS.items():
        if (value := getattr(label, field)) not in allowed:
            return f"its {field} is {value or 'unspecified'}; expected {allowed[0]} to {allowed[-1]}"
    return None


def _describe_number(frame: str, numbers: Floats, column: int) -> str:
    field, low, high = _FIELDS[frame][column]
    value = f"{numbers[column]:g}" if math.isfinite(numbers[column]) else "not finite"
    return f"its {field} is {value}; expected {low:g} to {high:g}"


def write_picture(picture: Picture, tick: pb.Tick) -> None:
    """The inverse of `read_tick`."""
    tick.time_s, tick.episode = picture.time_s, picture.episode
    for label, numbers in zip(picture.labels, picture.numbers.tolist(), strict=True):
        entity = tick.entities.add(**dict(zip(Label._fields[:-1], label, strict=False)))
        _place(entity, picture.frame == "geodetic", *numbers[:3])
        entity.track_deg, entity.speed_mps, entity.radius_m, entity.max_turn_rate_dps = numbers[3:7]
        if not math.isnan(numbers[7]):
            entity.scheduled_time_s = numbers[7]


def _place(entity: pb.Entity, geodetic: bool, first: float, second: float, up_m: float) -> None:
    if geodetic:
        position = entity.geodetic
        position.longitude_deg, position.latitude_deg, position.altitude_m = first, second, up_m
    else:
        local = entity.local
        local.east_m, local.north_m, local.up_m = first, second, up_m


def read_point(what: str, point: pb.Point, frame: str | None) -> tuple[float, float]:
    """East and north, or longitude and latitude. `frame` is the exercise's, if it has one yet."""
    position = point.WhichOneof("position")
    if position is None or frame not in (None, position):
        raise Refused(f"{what} has {f'a {position}' if position else 'no'} position; expected {frame or 'one'}")
    first, second = (attrgetter(field)(point) for field, _, _ in _FIELDS[position][:2])
    for value, (field, low, high) in zip((first, second), _FIELDS[position], strict=False):
        if not low <= value <= high:
            raise Refused(f"{what}: its {field} is {value:g}; expected {low:g} to {high:g}")
    return first, second


def write_entities(
    tick: pb.Tick, row: Records, ids: Sequence[str], teams: Mapping[int, str], frame: LocalFrame | None = None
) -> Floats:
    """Add one row of a World. `ids[uid]` names an entity, and `ids[0]` is empty.

    With a frame, positions are geodetic. Returns each slot's `north_rad`, as LocalFrame defines it.
    """
    x, y = row["east_m"], row["north_m"]
    north_rad: Floats = np.zeros(len(row))
    if frame:
        y, x, north_rad = frame.to_geodetic(x, y)
    add = tick.entities.add
    for record, first, second, turn in zip(row.tolist(), x.tolist(), y.tolist(), north_rad.tolist(), strict=True):
        _, _, up_m, track, speed, radius, turn_rate, due_s, uid, goal, home, team, kind, side, wake = record
        if kind == Kind.NONE:
            continue
        entity = add(id=ids[uid], kind=kind, side=side, radius_m=radius)
        _place(entity, frame is not None, first, second, up_m)
        if kind == Kind.AIRCRAFT:
            entity.track_deg, entity.speed_mps = math.degrees(track - turn) % 360, speed
            entity.team, entity.goal_id, entity.home_id = teams.get(team, ""), ids[goal], ids[home]
            entity.wake, entity.max_turn_rate_dps = wake, math.degrees(turn_rate)
            if not math.isnan(due_s):
                entity.scheduled_time_s = due_s
    return north_rad
