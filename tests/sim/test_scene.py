import math

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from redair.sim.kernel import direction
from redair.sim.scene import SAME_FIGHT_M, UNLIMITED_KM, survey
from redair.sim.world import Kind, Side, World, empty_entities

METRES = st.integers(-(10**9), 10**9).map(lambda millimetres: millimetres / 1000)


@given(METRES, METRES)
def test_a_direction_is_that_of_atan2(east, north):
    assert abs(direction(east, north) - math.atan2(east, north)) < 1e-12


@given(st.integers(0, 2**32), st.sampled_from([5e4, 6e5]), st.sampled_from([30, UNLIMITED_KM]))
def test_a_scene_has_the_teams_own_fight_first_and_only_what_it_can_detect(seed, spread_m, detection_km):
    rng = np.random.default_rng(seed)
    entities = empty_entities(4, rng.integers(3, 12))
    entities["uid"], entities["kind"] = rng.permutation(entities.shape[1]) + 1, rng.integers(3, size=entities.shape)
    entities["side"], entities["team"] = rng.integers(1, 3, entities.shape), rng.integers(2, size=entities.shape)
    entities["east_m"] = rng.uniform(0, spread_m, entities.shape)
    entities["kind"][:, :2], entities["side"][:, :2] = Kind.AIRCRAFT, Side.BLUE
    world = World(entities, np.zeros(4), np.zeros(4, int))
    scene = survey(world, np.tile([0, 1], (4, 1)), Kind.ASSET, np.full((4, 2, 1), float(detection_km)))
    for row, friends, targets in zip(entities, scene.friends.tolist(), scene.targets.tolist(), strict=True):
        ranges_m = np.abs(row["east_m"][:, None] - row["east_m"][:2]).min(axis=1)
        opposing = np.flatnonzero((row["kind"] == Kind.ASSET) & (row["side"] == Side.RED))
        ours = [each for each in opposing if ranges_m[each] <= ranges_m[opposing].min() + SAME_FIGHT_M]
        seen = [each if detection_km == UNLIMITED_KM or ranges_m[each] <= 30e3 else -1 for each in ours]
        assert targets == seen + [-1] * (len(targets) - len(seen))
        unteamed = (row["kind"] == Kind.AIRCRAFT) & (row["side"] == Side.BLUE) & (row["team"] == 0)
        near = [0, 1, *np.flatnonzero((unteamed & (ranges_m <= SAME_FIGHT_M))[2:]) + 2]
        assert friends == near + [-1] * (len(friends) - len(near))
