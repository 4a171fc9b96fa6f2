"""The kernels that read and write protobuf's bytes, held to the protobuf library."""

import math
from operator import attrgetter

import numpy as np
import pytest
from entities import STRIKE, jet
from hypothesis import given
from hypothesis import strategies as st

from redair.proto import redair_pb2 as pb
from redair.proto.orders import ORDER
from redair.proto.ticks import read_tick
from redair.proto.wire import CommandWriter, EntityReader

REST = "track_deg", "speed_mps", "radius_m", "max_turn_rate_dps", "scheduled_time_s"
LAYOUTS = {
    "local": ("local.east_m", "local.north_m", "local.up_m", *REST),
    "geodetic": ("geodetic.longitude_deg", "geodetic.latitude_deg", "geodetic.altitude_m", *REST),
}
READER = EntityReader(*LAYOUTS.values())
NUMBERS = st.just(0.0) | st.floats()
TEXTS = st.text(max_size=4) | st.text(min_size=130, max_size=256)
ENUMS = st.integers(-2, 300)
POSITIONS = st.one_of(
    st.just({}),
    st.fixed_dictionaries({"local": st.builds(pb.Local, east_m=NUMBERS, north_m=NUMBERS, up_m=NUMBERS)}),
    st.fixed_dictionaries(
        {"geodetic": st.builds(pb.Geodetic, latitude_deg=NUMBERS, longitude_deg=NUMBERS, altitude_m=NUMBERS)}
    ),
)
LABELS = dict.fromkeys(("id", "team", "goal_id", "home_id"), TEXTS) | dict.fromkeys(("kind", "side", "wake"), ENUMS)
ENTITIES = st.builds(
    lambda position, fields: pb.Entity(**position, **fields),
    POSITIONS,
    st.fixed_dictionaries({}, optional=LABELS | dict.fromkeys(REST, NUMBERS)),
)
NEWER_FIELDS = b"\xa0\x06\x01" + b"\xad\x06abcd" + b"\xb3\x06\x31ABCDEFGH\xb4\x06"
"""A varint, a float and a group, with a double inside that has the number of track_deg."""


@given(st.lists(ENTITIES, max_size=5), NUMBERS, st.integers(0, 2**64 - 1), st.booleans())
def test_numbers_are_read_as_the_library_reads_them(entities, time_s, episode, newer):
    tick = pb.Tick(time_s=time_s, entities=entities, episode=episode)
    for each in (tick, *tick.entities) if newer else ():
        each.MergeFromString(NEWER_FIELDS)
    expected = []
    for each in entities:
        *values, due_s = attrgetter(*LAYOUTS[each.WhichOneof("position") or "local"])(each)
        expected += *values, (math.inf if math.isnan(due_s) else due_s) if each.HasField(REST[-1]) else math.nan
    np.testing.assert_array_equal(READER.read(tick)[0].ravel(), expected)


def test_every_double_of_an_entity_has_a_column():
    for name, layout in LAYOUTS.items():
        position = pb.Entity.DESCRIPTOR.fields_by_name[name].message_type
        doubles = [each.name for each in pb.Entity.DESCRIPTOR.fields if each.type == each.TYPE_DOUBLE]
        assert sorted([*doubles, *(f"{name}.{each.name}" for each in position.fields)]) == sorted(layout)


@given(st.lists(ENTITIES, max_size=3), st.data())
def test_the_key_changes_with_any_label_and_with_no_number(entities, data):
    def labels(tick):
        return [(*attrgetter(*LABELS)(each), each.WhichOneof("position")) for each in tick.entities]

    one, other = pb.Tick(entities=entities), pb.Tick(time_s=5, episode=2, entities=entities)
    for each in other.entities:
        field = data.draw(st.sampled_from([*LABELS, *REST]))
        setattr(each, field, data.draw(LABELS.get(field, NUMBERS)))
        if data.draw(st.integers(0, 3)) == 0:
            each.local.east_m = data.draw(NUMBERS)
    assert (READER.read(one)[1] == READER.read(other)[1]) == (labels(one) == labels(other))


def test_a_label_that_moves_to_the_next_entity_changes_the_key():
    one, other = (pb.Tick(entities=[pb.Entity(id="a", team=a), pb.Entity(team=b)]) for a, b in (("x", ""), ("", "x")))
    assert READER.read(one)[1] != READER.read(other)[1]


@given(st.lists(st.tuples(st.permutations(range(4)), st.sampled_from([250, math.nan])), min_size=2, max_size=4))
def test_a_picture_does_not_depend_on_the_ticks_before_it(ticks):
    last = None
    for order, speed_mps in ticks:
        entities = [*STRIKE, jet("wing", speed_mps=speed_mps)]
        tick = pb.Tick(time_s=0, entities=[entities[each] for each in order])
        last, afresh = read_tick(tick, last), read_tick(tick)
        assert [label[0] for label in last.labels] == ["depot", "jet", "sam", "wing"][: 3 + (speed_mps == 250)]
        assert (last.labels, last.notices, last.numbers[1, 1]) == (afresh.labels, afresh.notices, -35_000)
        np.testing.assert_array_equal(last.numbers, afresh.numbers)


@given(st.lists(TEXTS.filter(bool), unique=True, max_size=4), st.lists(TEXTS, min_size=1, max_size=3), st.data())
def test_commands_are_written_as_the_library_writes_them(ids, activities, data):
    finite, known = st.floats(allow_nan=False), [tuple(activities), tuple(activities[::-1])]
    flown, expected, records = [(each, data.draw(st.sampled_from(known))) for each in ids[1:]], pb.Orders(), []
    for entity_id, own in flown:
        whole = st.integers(0, 32767), st.integers(-1, len(ids) - 1), st.integers(0, 5), st.integers(0, len(own) - 1)
        records.append(data.draw(st.tuples(finite, finite, finite, st.just(math.nan) | finite, *whole)))
        track, rate, load, speed, to_go_s, target, status, activity = records[-1]
        expected.commands.add(
            entity_id=entity_id,
            track_deg=track,
            turn_rate_dps=rate,
            load_factor=load,
            speed_mps=None if math.isnan(speed) else speed,
            time_to_go_s=to_go_s,
            target_id=[*ids, ""][target],
            status=status,
            activity=own[activity],
        )
    CommandWriter(flown, [*ids, ""]).write(np.array(records, ORDER), written := pb.Orders())
    assert written == expected


@pytest.mark.parametrize("activity", [-1, 1, 30_000])
def test_an_activity_that_a_policy_never_declared_is_empty(activity):
    orders = np.array([(0, 0, 1, 0, 0, -1, 1, activity)], ORDER)
    CommandWriter([("jet", ("attack",))], ["jet", ""]).write(orders, written := pb.Orders())
    assert (written.commands[0].entity_id, written.commands[0].activity) == ("jet", "")
