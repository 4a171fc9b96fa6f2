from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from redair.agents.learners.dqn import Dqn
from redair.agents.learners.maddpg import Maddpg
from redair.agents.learners.ppo import Ppo
from redair.agents.learners.replay import Priorities, Replay
from redair.agents.learners.rollout import Rollout, neighbours
from redair.agents.networks.grid import Grid
from redair.agents.networks.mlp import Mlp
from redair.envs.grid_observer import Cell
from redair.envs.parts import Box, Choice
from redair.envs.pilot import Pilot, PilotSpec
from redair.envs.rewards import Cover
from redair.envs.task import Step, Task
from redair.sim.errors import InputError
from redair.sim.scenarios.coordinated import CoordinatedAttack


class Game:
    """Each world draws a context, and `pay(contexts, actions)` gives the shared reward."""

    def __init__(self, members, space, pay, ends=lambda actions: True, truncates=False):
        self.members, self.space, self.pay, self.ends, self.truncates = members, space, pay, ends, truncates
        self.rng = np.random.default_rng(0)
        self.reset(None)

    def reset(self, rows):
        self.observations = self.rng.uniform(-1, 1, (32, self.members, 1)).astype(np.float32)

    def step(self, actions):
        rewards = self.pay(self.observations[:, :, 0], actions)[:, None, None]
        ended = np.broadcast_to(self.ends(actions), (32, self.members))
        return Step(self.observations, rewards, 1.0, ended, np.full(32, self.truncates))


def train(algorithm, task, networks, rounds):
    torch.set_num_threads(1)
    torch.manual_seed(0)
    learner = algorithm.start([task], networks, np.random.default_rng(0))
    for number in range(rounds):
        learner.learn(number / rounds)
    return lambda observations: learner.policy(torch.tensor(observations, dtype=torch.float32)).detach().numpy()


FAST = {"learning_rate": 1e-2, "batch": 64, "updates": 1, "warm_up": 5, "target_rate": 0.1}


@pytest.mark.parametrize("team_value", [False, True])
def test_maddpg_finds_the_joint_optimum_of_coupled_continuous_actions(team_value):
    def pay(contexts, actions):  # Best at (x / 2, -0.4), where x is the first agent's context.
        first, second = actions[:, 0, 0] - contexts[:, 0] / 2, actions[:, 1, 0] + 0.4
        return -(first**2 + second**2 + first * second)

    networks = Mlp(hidden=(32, 32), shared=False, team_value=team_value)
    policy = train(Maddpg(**FAST, final_noise=0.3), Game(2, Box(1), pay), networks, 500)
    assert policy([[[0.8], [0]], [[-0.6], [0]]]).ravel() == pytest.approx([0.4, -0.4, -0.3, -0.4], abs=0.12)


def test_a_team_value_is_refused_where_each_aircraft_has_its_own_reward():
    game = Game(2, Box(1), lambda contexts, actions: np.zeros(32))
    shared = game.step
    game.step = lambda actions: replace(step := shared(actions), rewards=step.rewards.repeat(2, axis=1))
    with pytest.raises(InputError, match="each aircraft has a reward of its own"):
        train(Maddpg(**FAST), game, Mlp(team_value=True), 10)


def test_maddpg_learns_discrete_choices():
    def pay(contexts, actions):
        return (actions == np.where(contexts > 0, 2, 0)).all(axis=1).astype(float)

    policy = train(Maddpg(**FAST, restraint=0.01), Game(2, Choice(3), pay), Mlp(hidden=(32,)), 300)
    assert policy([[[0.6], [-0.6]], [[-0.6], [0.6]]]).argmax(axis=-1).tolist() == [[2, 0], [0, 2]]


@pytest.mark.parametrize("gap", [0, 0.5])
def test_dqn_learns_values_that_depend_on_the_preference_and_bootstraps_time_outs(gap):
    """Stopping pays 2 + 2x once. Going on pays 1 and is always cut short, so it is worth 1 + V / 2."""
    game = Game(
        1, Choice(2), lambda x, actions: np.where(actions, 1, 2 + 2 * x)[:, 0], lambda actions: actions == 0, True
    )
    values = train(Dqn(**FAST, discount=0.5, final_epsilon=0.5, gap=gap), game, Mlp(hidden=(32,)), 600)(
        [[[-0.5]], [[0.5]]]
    )
    assert values.ravel() == pytest.approx([2 - 1 / (1 - gap), 2, 3, 3 - 0.5 / (1 - gap)], abs=0.12)


def test_rollouts_teach_a_lone_attacker_the_middle_one_of_three_targets_in_a_row():
    pilot = Pilot(PilotSpec(mission="attack_v0", observer="grid_v0", actions="target_v0", decision_period_s=10))
    scenario = CoordinatedAttack(aircraft=1, start_east_km=0, start_north_km=-5, target_north_km=0, duration_s=10)
    task, unseen = (Task(scenario, pilot, Cover(), 100, np.random.default_rng(seed)) for seed in (0, 1))
    east = unseen.simulator.world.entities["east_m"][:, 1:]
    middle = np.argsort(east, axis=1)[:, 1]
    policy = train(Rollout(candidates=3, learning_rate=1e-2), task, Grid(width=16), 60)
    assert (policy(unseen.observations)[:, 0].argmax(axis=-1) == middle).mean() > 0.8
    assert (unseen.observations[:, 0, :, Cell.RANGE].argmin(axis=-1) == middle).mean() < 0.7  # Not just the nearest.


@given(st.integers(1, 5), st.integers(2, 5), st.integers(0, 99))
def test_neighbours_start_from_the_greedy_choice_and_differ_by_a_change_or_a_swap(members, choices, seed):
    rng = np.random.default_rng(seed)
    logits = rng.normal(size=(4, members, choices))
    for greedy, (first, other) in zip(logits.argmax(axis=-1), neighbours(logits, 2, rng), strict=True):
        assert first.tolist() == greedy.tolist()
        assert (other != greedy).sum() == 1 or ((other != greedy).sum() == 2 and sorted(other) == sorted(greedy))


def test_n_step_returns_stop_at_an_episodes_end_and_bootstrap_only_time_outs():
    replay = Replay(10, steps=3, discount=0.5, reward_scale=1)
    for number in range(3):  # World 0 carries on, world 1 ends in its second step, and world 2 times out then.
        seen, ending = np.full((3, 1, 1), number, np.float32), np.arange(3) * (number == 1)
        step = Step(seen + 1, np.full((3, 1, 1), 4.0**number), 2.0, (ending == 1)[:, None], ending == 2)
        places = replay.add(seen, np.zeros((3, 1), int), step)
    batch = replay.take(places)
    assert batch.returns.ravel().tolist() == [14, 6, 6]
    assert batch.discounts.ravel().tolist() == [0.125, 0, 0.25]
    assert batch.later.ravel().tolist() == [3, 2, 2]


def test_priorities_draw_in_proportion_and_weights_undo_it():
    priorities, errors = Priorities(7, exponent=0.5), np.array([1.0, 4, 9, 16, 100])
    priorities.update(np.arange(5), errors)
    places, weights = priorities.sample(20_000, 1.0, np.random.default_rng(0))
    assert np.bincount(places) / 20_000 == pytest.approx(np.sqrt(errors) / 20, abs=1e-3)
    assert np.bincount(places, weights) / 20_000 == pytest.approx([0.2] * 5, abs=1e-3)


def test_ppo_finds_the_best_continuous_action_and_the_best_choice():
    steering = Game(1, Box(1), lambda contexts, actions: -np.square(actions[:, 0, 0] - contexts[:, 0] / 2))
    act = train(Ppo(learning_rate=1e-2, steps=4), steering, Mlp(), 60)
    assert act([[[-0.8]], [[0.6]]]).ravel() == pytest.approx([-0.4, 0.3], abs=0.08)
    choosing = Game(1, Choice(3), lambda contexts, actions: 1.0 * (actions[:, 0] == 2 * (contexts[:, 0] > 0)))
    act = train(Ppo(learning_rate=1e-2, steps=4), choosing, Mlp(), 30)
    assert act([[[-0.8]], [[0.6]]]).argmax(axis=-1).ravel().tolist() == [0, 2]


@pytest.mark.parametrize(("ends", "value"), [(True, 1), (False, 1 / (1 - 0.5))])
def test_ppo_bootstraps_a_time_out_and_not_an_ending(ends, value):
    game = Game(1, Box(1), lambda contexts, actions: np.ones(32), lambda actions: ends, truncates=True)
    learner = Ppo(learning_rate=1e-2, steps=2, discount=0.5).start([game], Mlp(), np.random.default_rng(0))
    for number in range(40):
        learner.learn(number / 40)
    assert learner._value(torch.zeros(1, 1, 1)).item() == pytest.approx(value, abs=0.1)
