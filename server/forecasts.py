"""The world model's view of an exercise's picture."""

from typing import Any

import numpy as np
from scipy.spatial import KDTree

from redair.agents.world_model import HORIZON_S, WorldModel
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Picture
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Floats, Ints
from redair.sim.world import Kind, Side, empty_entities

_MOST, _FARTHEST_M = 12, 150e3
"""Of raiders, assets and defenders each. It looks at the fight round the raider that is nearest to an asset."""


def _nearest(points: Floats, among: Ints, to: Floats) -> Any:
    ranges_m = np.hypot(*(points[among] - to).T)
    order = np.argsort(ranges_m)[:_MOST]
    return np.sort(among[order[ranges_m[order] < 2 * _FARTHEST_M]])


def forecast(model: WorldModel, picture: Picture) -> pb.ForecastResponse:
    response, points, tracks_rad = pb.ForecastResponse(), picture.numbers[:, :2], np.radians(picture.numbers[:, 3])
    kinds, sides = np.array([label[1:3] for label in picture.labels], int).reshape(-1, 2).T
    for side in (Side.BLUE, Side.RED):
        assets, defenders, raiders = (
            np.flatnonzero((kinds == kind) & (sides == whose))
            for kind, whose in ((Kind.ASSET, side), (Kind.AIRCRAFT, side), (Kind.AIRCRAFT, 3 - side))
        )
        if not (len(assets) and len(raiders) and len(defenders)):
            continue
        flat: Floats = points
        norths: Floats = np.zeros(len(points))
        if picture.frame == "geodetic":
            *axes, norths = LocalFrame(*points[assets[0], ::-1]).to_local(points[:, 1], points[:, 0])
            flat = np.stack(axes, axis=1)
        ranges_m = KDTree(flat[assets]).query(flat[raiders])[0]
        if ranges_m.min() > _FARTHEST_M:
            continue
        raiders, assets, defenders = (
            _nearest(flat, each, flat[raiders[ranges_m.argmin()]]) for each in (raiders, assets, defenders)
        )
        places = np.concatenate([raiders, assets, defenders])
        entities = empty_entities(1, len(places))
        entities["east_m"], entities["north_m"] = flat[places].T
        entities["track_rad"] = (tracks_rad + norths)[places]
        entities["speed_mps"], entities["kind"], entities["side"] = (
            picture.numbers[places, 4],
            kinds[places],
            sides[places],
        )
        entities["team"], slots = 1, np.arange(len(places))[None]
        aims, holds = model.read(entities, slots[:, : len(raiders)], slots[:, len(raiders) :][:, : len(assets)])
        outlook = response.outlooks.add(side=side, holds=holds[0], horizon_s=HORIZON_S)
        asset_ids = [str(picture.labels[each][0]) for each in assets]
        for raider, chances in zip(raiders, aims[0].tolist(), strict=True):
            outlook.aims.add(
                entity_id=str(picture.labels[raider][0]), chances=dict(zip(asset_ids, chances, strict=True))
            )
    return response
