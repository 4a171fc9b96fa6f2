import numpy as np
import pytest

from redair.sim.builtin import BuiltinSimulator
from redair.sim.scenarios.formations import Sequencing
from redair.sim.scenarios.stream import ArrivalStream
from redair.sim.simulator import Frame, fly
from redair.sim.traffic.airliner import KNOT, NM
from redair.sim.traffic.measures import outcome


def unsteered(scenario, worlds=1, change=lambda entities: None, seconds=3000):
    simulator = BuiltinSimulator(scenario, worlds, np.random.default_rng(0))
    change(simulator.world.entities)
    return outcome(fly(simulator, [], [15] * (seconds // 15)), scenario)


def test_landing_is_timed_within_the_step_and_those_landed_no_longer_count():
    def in_trail(entities):
        entities["east_m"][0, :2], entities["north_m"][0, :2], entities["track_rad"] = 0, [-20 * NM, -26 * NM], 0

    flown = unsteered(Sequencing(aircraft=2, shapes=["line"]), change=in_trail)
    assert flown.landed_s[0] == pytest.approx(np.array([17.5, 23.5]) * NM / 139.17)
    assert (flown.closest_m[0], flown.losses[0], flown.conflicts[0]) == pytest.approx((6 * NM, 0, 0))


def test_a_loss_between_two_frames_is_seen():
    scenario = Sequencing(aircraft=2, shapes=["line"])
    world = BuiltinSimulator(scenario, 1, np.random.default_rng(0)).world

    def frames():
        for east_nm, elapsed_s in (4, 0), (-4, 100):
            world.entities["east_m"][0, :2], world.entities["north_m"][0, :2] = (
                [east_nm * NM, -east_nm * NM],
                [1e5, 1.01e5],
            )
            yield Frame(world, elapsed_s)

    flown = outcome(frames(), scenario)
    assert (flown.closest_m[0], flown.losses[0]) == pytest.approx((1000, 1))


def test_flying_direct_succeeds_as_often_as_in_an_independent_script():
    flown = unsteered(Sequencing(symmetric=0), 1500)
    assert flown.all_landed.all()
    assert np.mean(flown.losses == 0) == pytest.approx(0.28, abs=0.04)


def test_neighbours_start_7_to_14_nm_apart_and_some_exactly_abreast():
    scenario = Sequencing()
    world = BuiltinSimulator(scenario, 500, np.random.default_rng(0)).world
    nearest_nm, to_go_m = scenario.nearest_m(world) / NM, scenario.to_go_m(world)
    assert 7 <= nearest_nm.min() <= nearest_nm[np.isfinite(nearest_nm)].max() <= 14
    assert 5 < np.sum(np.abs(to_go_m[:, 0] - to_go_m[:, 1]) < 1e-6) < 50


def test_the_queue_bound_and_the_wake_check_follow_the_table():
    def a_super_then_a_light(entities):
        entities["scheduled_time_s"][0, :2], entities["wake"][0, :2] = [10, 40], [1, 6]
        entities["east_m"][0, :2], entities["north_m"][0, :2] = [60 * NM, -60 * NM], 0
        entities["track_rad"][0, :2] = -np.pi / 2, np.pi / 2

    flown = unsteered(ArrivalStream(per_hour=2, hours=1), change=a_super_then_a_light)
    assert flown.delay_s[0] == pytest.approx([0, 0], abs=1e-6)
    assert flown.queue_bound_s()[0] == pytest.approx([0, 8 / 160 * 3600 - 30])
    assert flown.wake_spare_s()[0] == pytest.approx([30 - 180])
    polar = (280 / 220) ** 2 + (220 / 280) ** 2
    assert flown.work_jpkg[0] == pytest.approx([9.80665 * polar / 34 * 59 * NM] * 2)


def test_an_aircraft_waits_until_it_is_six_miles_clear_and_the_wait_is_delay():
    def together(entities):
        entities["scheduled_time_s"][0, :2] = 10, 11
        entities["east_m"][0, :2], entities["north_m"][0, :2], entities["track_rad"] = 0, -60 * NM, 0

    flown = unsteered(ArrivalStream(per_hour=2, hours=1), change=together)
    assert flown.delay_s[0, 1] == pytest.approx(6 * NM / (280 * KNOT) - 1, abs=1)
