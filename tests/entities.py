"""Short ways to write the entities of a tick. Positions are in km."""

import math

from redair.proto import redair_pb2 as pb

BLUE, RED = pb.SIDE_BLUE, pb.SIDE_RED


def entity(id, east, north, kind, side, **fields):
    return pb.Entity(id=id, kind=kind, side=side, local=pb.Local(east_m=1000 * east, north_m=1000 * north), **fields)


def jet(id, east=0, north=0, team="blue", side=BLUE, speed_mps=250, **fields):
    return entity(id, east, north, pb.KIND_AIRCRAFT, side, team=team, speed_mps=speed_mps, **fields)


def asset(id, east, north, side=RED, **fields):
    return entity(id, east, north, pb.KIND_ASSET, side, **fields)


def threat(id, east, north, radius_km):
    return entity(id, east, north, pb.KIND_THREAT, RED, radius_m=1000 * radius_km)


def team(policy, name="blue", **preferences):
    return pb.Team(name=name, policy=policy, preferences=preferences)


def point(east, north):
    return pb.Point(local=pb.Local(east_m=1000 * east, north_m=1000 * north))


def square(half):
    return pb.Area(corners=[point(half * x, half * y) for x, y in ((-1, -1), (1, -1), (1, 1), (-1, 1))])


def km(entity):
    return complex(entity.local.east_m, entity.local.north_m) / 1000


def by_id(orders):
    return {command.entity_id: command for command in orders.commands}


def notices(message):
    return {(notice.code, notice.entity_id) for notice in message.notices}


def degrees_apart(a, b):
    return abs((a - b + 180) % 360 - 180)


def fly(exercise, entities, seconds, start_s=0, watch=lambda orders: None):
    """A simulator in six lines, which shares nothing with the built-in one. Gives the last orders."""
    aircraft = {each.id: each for each in entities}
    for time_s in range(start_s, start_s + seconds):
        orders = exercise.tick(time_s, entities)
        watch(orders)
        for command in orders.commands:
            flown, error = (
                aircraft[command.entity_id],
                (command.track_deg - aircraft[command.entity_id].track_deg + 180) % 360 - 180,
            )
            flown.track_deg += max(-command.turn_rate_dps, min(command.turn_rate_dps, error))
            flown.local.east_m += flown.speed_mps * math.sin(math.radians(flown.track_deg))
            flown.local.north_m += flown.speed_mps * math.cos(math.radians(flown.track_deg))
    return orders


STRIKE = (jet("jet", 0, -35), threat("sam", 0.5, 0, 20), asset("depot", 0, 35))
