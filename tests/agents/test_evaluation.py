import math

import numpy as np
import pytest

from redair.agents.catalog import find_controller
from redair.agents.evaluation.catalog import home_scenario, scorer
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.estimates import mean, proportion, ratio
from redair.agents.evaluation.optimum import optimal_route
from redair.agents.evaluation.traffic_runs import run_traffic
from redair.sim.measures import route_cost
from redair.sim.scenarios.formations import Sequencing
from redair.sim.scenarios.risk import RiskAwareAttack, ThreatField
from redair.sim.scenarios.stream import ArrivalStream
from redair.sim.scenarios.timed import TimedArrival, WideTimedArrival


def figures(policy, episodes, scenario=None):
    controller = find_controller(policy)
    flown = Episodes(scenario or home_scenario(policy, controller), episodes, seed=1)
    return scorer(flown).score(InProcess(controller), {}).figures


def optimum(threats, theta):
    return optimal_route(
        np.array([0.0, -35]), np.array([0.0, 35]), 2, np.array(threats, float).reshape(-1, 3), 0.25, theta
    )


@pytest.mark.parametrize(
    ("theta", "cost"), [(0.5, 79.1), (0.75, 116.9), (0.85, 130.3), (0.9, 135.6), (0.95, 138.3), (1, 136.0)]
)
def test_the_solver_gives_the_costs_of_an_independent_script(theta, cost):
    best = optimum([(0, 0, 20)], theta)
    assert route_cost(theta, best.time_s, best.exposure) == pytest.approx(cost, abs=0.06)


def test_the_solver_hugs_the_circle_when_exposure_is_dear():
    tangents, arc = 2 * math.sqrt(35**2 - 20**2), 20 * (math.pi - 2 * math.acos(20 / 35))
    assert optimum([(0, 0, 20)], 0.001).time_s == pytest.approx((tangents + arc - 2) / 0.25, rel=3e-3)


def test_the_solver_takes_the_open_side_and_copes_with_no_threat():
    assert optimum([(-1, 0, 15), (22, 0, 15)], 0.5).points_km[:, 0].min() < -14
    assert optimum([], 0.5).time_s == pytest.approx(272, abs=0.01)


def test_intervals_cover_the_truth_95_times_in_100():
    rng = np.random.default_rng(0)
    draws = rng.normal(10, 2, (1000, 2, 30))
    for truth, estimates in (10, [mean(a) for a, _ in draws]), (2, [ratio(a + b, b) for a, b in draws]):
        assert np.mean([each.interval[0] < truth < each.interval[1] for each in estimates]) == pytest.approx(
            0.95, abs=0.02
        )


@pytest.mark.parametrize(
    ("mission", "fixed", "best", "rematching"), [("attack", 21_500, 20_400, 0.81), ("defense", 18_700, 16_300, 0.98)]
)
def test_the_baselines_give_the_figures_of_an_independent_script(mission, fixed, best, rematching):
    got = figures(f"{mission}-rematching", 400)
    assert got["baselines"]["fixed"]["cost"] == pytest.approx(fixed, rel=0.03)
    assert got["baselines"]["best"]["cost"] == pytest.approx(best, rel=0.03)
    assert got["gap_closed"] == pytest.approx(rematching, abs=0.05)


@pytest.mark.parametrize("policy", ["attack-maddpg", "attack-hierarchical", "defense-maddpg", "defense-hierarchical"])
def test_a_shipped_team_closes_the_gap_without_chatter(policy):
    got = figures(policy, 200)
    assert got["gap_closed"] > 0.8
    assert got["reversals_per_minute"] < 1.5


def test_risk_tunable_is_near_optimal_and_bolder_as_theta_rises():
    got = figures("risk-tunable", 1, RiskAwareAttack())
    exposures = [row["exposure"] for row in got["by_theta"]]
    assert got["worst_regret"] < 0.015
    assert exposures == sorted(set(exposures))


def test_risk_tunable_gets_through_random_threats():
    got = figures("risk-tunable", 12, ThreatField())
    assert got["reached"] == 1
    assert 0 < got["regret"] < 0.03


def test_a_proportions_interval_at_100_percent_is_the_rule_of_three():
    assert proportion(np.ones(1000, bool)).interval == pytest.approx((0.025 ** (1 / 1000), 1))


@pytest.mark.parametrize("scenario", [TimedArrival(to_lose_s=(0, 10)), WideTimedArrival()])
def test_timed_arrival_is_always_within_two_seconds(scenario):
    got = figures("timed-arrival", 200, scenario)
    assert got["success_rate"] == 1
    assert got["baselines"]["sequencing-direct"]["success_rate"] < 0.3


@pytest.mark.parametrize("policy", ["sequencing", "sequencing-bicnet"])
def test_a_shipped_sequencer_succeeds_alone_and_always_when_guarded(policy):
    got = figures(policy, 150, Sequencing(tick_s=15, lag_s=(0, 2)))
    assert got["success_rate"] == 1
    assert got["unguarded"]["success_rate"] > 0.97
    assert got["over_direct"] < 0.04


@pytest.mark.parametrize(
    "scenario",
    [
        pytest.param(Sequencing(tick_s=5, tick_jitter=0.3, lag_s=2, range_nm=50, duration_s=800), id="uneven ticks"),
        pytest.param(Sequencing(aircraft=6, shapes=("line", "grid"), duration_s=650), id="hemmed in"),
    ],
)
def test_the_guard_alone_keeps_separation(scenario):
    flown = run_traffic(Episodes(scenario, 1000, seed=1), InProcess(find_controller("sequencing-direct")), {})
    assert flown.outcome.losses.sum() == 0


def test_timed_arrival_orbits_when_it_is_near_the_fix_with_minutes_to_lose():
    assert figures("timed-arrival", 50, WideTimedArrival(range_nm=(3, 10), to_lose_s=(200, 300)))["earliest_s"] > -20


def test_arrivals_keeps_separation_and_wake_spacing_near_the_queue_bound():
    got = figures("arrivals", 6, ArrivalStream(per_hour=40, hours=1, tick_s=10, tick_jitter=0.5, lag_s=(0, 2)))
    for each in got, *got["baselines"].values():
        assert (each["landed"], each["losses"], each["wake_violations"]) == (1, 0, 0)
        assert each["over_bound_s"] < 15 < each["queue_bound_s"]
