import math

import numpy as np
import pytest
from gymnasium.utils.env_checker import check_env
from pettingzoo.test import parallel_api_test, parallel_seed_test

from redair.envs import (
    conflict_resolution_v0,
    coordinated_attack_v0,
    coordinated_defense_v0,
    risk_aware_attack_v0,
    route_selection_v0,
    sequencing_v0,
    timed_arrival_v0,
)
from redair.sim.errors import InputError

CASES = [
    *(
        (module, {"actions": actions})
        for module in (coordinated_attack_v0, coordinated_defense_v0)
        for actions in ("low_level", "message", "target")
    ),
    (risk_aware_attack_v0, {}),
    (risk_aware_attack_v0, {"vector_reward": False}),
    *((module, {}) for module in (timed_arrival_v0, sequencing_v0, conflict_resolution_v0, route_selection_v0)),
]


@pytest.mark.parametrize(("module", "options"), CASES)
def test_pettingzoo_accepts_it(module, options):
    parallel_api_test(module.parallel_env(**options), num_cycles=700)
    parallel_seed_test(lambda: module.parallel_env(**options), num_cycles=50)


@pytest.mark.filterwarnings("ignore:.*infinity", "ignore:.*not having a spec")
def test_gymnasium_accepts_the_single_aircraft_one():
    check_env(risk_aware_attack_v0.gymnasium_env(vector_reward=False, render_mode="rgb_array"))
    for module in timed_arrival_v0, route_selection_v0:
        check_env(module.gymnasium_env(), skip_render_check=True)


def test_the_vector_reward_sums_to_the_straight_routes_figures():
    env = risk_aware_attack_v0.gymnasium_env(theta=0.8)
    env.reset(seed=0)
    total, terminated = np.zeros(env.reward_dim), False
    while not terminated:
        _, reward, terminated, truncated, _ = env.step(3)
        assert env.reward_space.contains(reward)
        assert not truncated
        total += reward
    assert total == pytest.approx([68, -0.5 * 272, -213.3], abs=0.1)


def test_the_scalar_reward_charges_for_the_threat():
    env = risk_aware_attack_v0.gymnasium_env(theta=0.8, vector_reward=False)
    env.reset(seed=0)
    assert sum(env.step(3)[1] for _ in range(272)) == pytest.approx(68 - 0.8 * 136 - 0.2 * 213.3, abs=0.1)


@pytest.mark.parametrize(("actions", "steps"), [("low_level", 500), ("target", 50)])
def test_running_out_of_time_truncates_and_the_reward_is_equation_5(actions, steps):
    env = coordinated_attack_v0.parallel_env(actions=actions)
    env.reset(seed=1)
    for _ in range(steps):
        _, rewards, terminated, truncated, _ = env.step(
            {agent: env.action_space(agent).sample() for agent in env.agents}
        )
    assert (any(terminated.values()), all(truncated.values()), env.agents) == (False, True, [])
    points = env.task.simulator.world.entities[0][["east_m", "north_m"]].tolist()
    cost_km = sum(min(math.dist(target, jet) for jet in points[:3]) for target in points[3:]) / 1000
    assert rewards["attacker-2"] == pytest.approx(-cost_km * 500 / steps, rel=1e-9 if steps == 500 else 0.5)


@pytest.mark.parametrize(("stick", "load_factor"), [(0.1, 1), (0.2001, 2), (-0.6, 3), (1, 4)])
def test_the_stick_gives_two_to_four_g(stick, load_factor):
    task = coordinated_attack_v0.batched(1, 0)
    tracks = task.simulator.world.entities["track_rad"][0]
    before = tracks[0]
    task.step(np.full((1, 3, 1), stick))
    expected = math.copysign(9.80665 * math.sqrt(load_factor**2 - 1) / 250, stick)
    assert math.remainder(tracks[0] - before, math.tau) == pytest.approx(expected, abs=1e-4)


def test_teammates_hear_a_message_at_the_next_step():
    env = coordinated_defense_v0.parallel_env(actions="message")
    env.reset(seed=0)
    said = {agent: np.array([0, 1, 2, 3]) * (number + 1) / 10 for number, agent in enumerate(env.agents)}
    assert env.step(said)[0]["defender-2"][-6:] == pytest.approx([0.1, 0.2, 0.3, 0.3, 0.6, 0.9])


def test_interleaved_environments_with_one_seed_do_not_disturb_each_other():
    first, second = (coordinated_defense_v0.parallel_env(position_noise_m=100) for _ in range(2))
    first.reset(seed=3), second.reset(seed=3)
    for _ in range(5):
        seen = [env.step({agent: [0.5] for agent in env.agents})[0]["defender-1"] for env in (first, second)]
        assert seen[0].tolist() == seen[1].tolist()


def test_resetting_some_worlds_leaves_the_others_history_alone():
    disturbed, quiet = (coordinated_attack_v0.batched(2, 0) for _ in range(2))
    for number in range(6):
        disturbed.reset(np.arange(int(number == 3)))
        seen = [task.step(np.ones((2, 3, 1))).observations for task in (disturbed, quiet)]
        assert seen[0][1].tolist() == seen[1][1].tolist()
    assert seen[0][0].tolist() != seen[1][0].tolist()


@pytest.mark.parametrize("module", [coordinated_attack_v0, coordinated_defense_v0, risk_aware_attack_v0])
def test_it_renders_both_sides(module):
    env = module.parallel_env(render_mode="rgb_array")
    env.reset(seed=0)
    image = env.render()
    assert (image.shape, image.dtype) == ((512, 512, 3), np.uint8)
    assert {(0, 114, 178), (213, 94, 0)} <= set(map(tuple, image.reshape(-1, 3).tolist()))


@pytest.mark.parametrize("action", [7, -1, math.nan, [1, 2], None])
def test_a_bad_action_is_named(action):
    env = risk_aware_attack_v0.parallel_env()
    env.reset()
    with pytest.raises(InputError, match=r"action of striker .* Discrete\(7\)"):
        env.step({} if action is None else {"striker": action})
