import numpy as np
import pytest

from redair.sim.builtin import BuiltinSimulator
from redair.sim.measures import Reversals, cover_cost, route
from redair.sim.scenarios.coordinated import CoordinatedAttack
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.simulator import Frame, fly


def start(scenario):
    return BuiltinSimulator(scenario, 1, np.random.default_rng(0))


@pytest.mark.parametrize("tick_s", [0.3, 1.0])
def test_the_straight_route_has_its_closed_form(tick_s):
    scenario = RiskAwareAttack()
    flown = route(fly(start(scenario), [], [tick_s] * 1000), scenario)
    assert flown.time_s == pytest.approx([68 / 0.25])
    assert flown.exposure == pytest.approx([2 * 20**3 / 3 / 100 / 0.25], rel=1e-3)
    assert flown.reached.all()


def test_a_route_that_never_arrives_counts_until_time_runs_out():
    scenario = RiskAwareAttack(start_track_deg=180)
    flown = route(fly(start(scenario), [], [1.0] * 1000), scenario)
    assert (flown.time_s[0], flown.reached[0], flown.to_go_m[0]) == (400, False, pytest.approx(168_000))


def test_cover_counts_the_nearest_aircraft_that_is_still_there():
    scenario = CoordinatedAttack(aircraft=2, targets=2, lost_at_s=5)
    simulator = start(scenario)
    entities = simulator.world.entities
    entities["east_m"], entities["north_m"], entities["speed_mps"] = [0, 10e3, 1e3, 7e3], 0, 0
    assert cover_cost(fly(simulator, [], [1.0] * 10), scenario) == pytest.approx([4 * (1 + 3) + 6 * (9 + 3)])


def test_reversals_ignore_small_swings():
    scenario = CoordinatedAttack(aircraft=1)
    world, reversals = start(scenario).world, Reversals(scenario)

    def frames():
        for number, track_deg in enumerate([170, 179, -170, -173, -160, 178, -170]):
            world.entities["track_rad"] = np.radians(track_deg)
            yield Frame(world, 10.0 * (number > 0))

    list(reversals.watch(frames()))
    assert reversals.per_minute == pytest.approx(2)
