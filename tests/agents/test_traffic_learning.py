import numpy as np
import pytest
import torch

from redair.agents.learners.maddpg import Maddpg
from redair.agents.learners.replay import Batch
from redair.agents.networks.interfaces import Shapes
from redair.agents.networks.mlp import Mlp
from redair.agents.networks.neighbours import BicNet
from redair.envs import route_selection_v0, sequencing_v0, timed_arrival_v0
from redair.envs.parts import Box, Choice

PLACES = [0, 2, 3]
"""Of three aircraft among five, so that padding comes between them as well as after."""


def padded(numbers, neighbours=0):
    wider = torch.zeros(len(numbers), 5, *numbers.shape[2:])
    wider[:, PLACES] = numbers
    return torch.nn.functional.pad(wider, (0, 0, 0, neighbours))


def pictures():
    observations = torch.rand(6, 3, 4, 5)
    observations[..., 0] = 1
    return observations


@pytest.mark.parametrize("by_distance", [False, True])
def test_padding_changes_neither_outputs_nor_gradients_of_bicnet(by_distance):
    torch.manual_seed(0)
    now, later, actions, rewards = pictures(), pictures(), torch.rand(6, 3, 1), torch.rand(6, 3, 1)
    plain = Batch(now, actions, rewards, later, torch.full((6, 3, 1), 0.9))
    noise = padded(actions) + (padded(torch.ones(6, 3, 1)) == 0) * 0.7
    wide = Batch(padded(now, 2), noise, padded(rewards), padded(later, 2), padded(plain.discounts))
    outputs, gradients = [], []
    for batch in plain, wide:
        torch.manual_seed(1)
        task = sequencing_v0.batched(2, 0)
        learner = Maddpg().start([task], BicNet(by_distance=by_distance), np.random.default_rng(0))
        outputs.append(learner.policy(batch.observations))
        learner._update(batch, 0)
        means = learner._actor_optimiser._means + learner._critic_optimiser._means  # A tenth of the first gradient.
        gradients.append(10 * torch.cat([each.flatten() for each in means]))
    assert outputs[1].numpy() == pytest.approx(padded(outputs[0]).numpy(), abs=1e-6)
    assert gradients[0].count_nonzero() > len(gradients[0]) / 4
    assert gradients[1].numpy() == pytest.approx(gradients[0].numpy(), abs=1e-6)


def test_bicnet_passes_word_both_ways_along_the_aircraft():
    torch.manual_seed(0)
    actor, observations = BicNet().actor(Shapes((3, 4, 5), Box(1))), pictures().requires_grad_()
    actor(observations)[:, 1].sum().backward()
    assert (observations.grad.abs().sum(dim=(0, 2, 3)) > 0).all()


def test_ornstein_uhlenbeck_noise_has_the_correlation_that_its_pull_gives():
    task = sequencing_v0.batched(500, 0)
    learner = Maddpg(pull=0.2).start([task], BicNet(), np.random.default_rng(0))
    quiet = learner.policy(torch.from_numpy(task.observations)).numpy()
    *_, before, after = (learner._explore(0, 0.1) - quiet for _ in range(30))
    assert np.corrcoef(before.ravel(), after.ravel())[0, 1] == pytest.approx(0.8, abs=0.03)
    assert after.std() == pytest.approx(0.1 / np.sqrt(1 - 0.8**2), rel=0.05)


def test_route_selection_masks_all_but_the_chosen_waypoint_and_then_all_but_the_fix():
    env, masks = route_selection_v0.gymnasium_env(), []
    network = Mlp(masked=True).actor(Shapes((1, 23), Choice(15)))
    (observation, info), ended, action = env.reset(seed=0), False, 2 * 3 + 1
    while not ended:
        masks.append(tuple(np.flatnonzero(info["action_mask"])))
        assert network(torch.from_numpy(observation)).argmax() in masks[-1]
        observation, _, ended, _, info = env.step(action)
    assert list(dict.fromkeys(masks)) == [tuple(range(12)), (6, 7, 8), (12, 13, 14)]


def test_the_timing_reward_is_equation_7():
    env = timed_arrival_v0.gymnasium_env(to_lose_s=40)
    env.reset(seed=0)
    range_nm = 28.98 - 5 * 250 / 3600
    observation, reward, *_ = env.step(1)
    assert observation == pytest.approx([range_nm / 30, 0.4, 0], abs=1e-5)
    assert abs(reward - (3 - 0.22 * range_nm + 10 - 0.2 * 40)) == pytest.approx(1)
    *_, (_, reward, *_) = steps = [env.step(0) for _ in range(8)]
    range_nm, slack_s, off_deg = np.abs(steps[-1][0]) * [30, 100, 180]
    assert reward == pytest.approx(3 - 0.22 * range_nm + 10 - 0.2 * slack_s + 1 - 0.07 * off_deg, abs=1e-4)


def test_two_that_land_in_one_step_are_paid_and_end_while_the_rest_fly_on():
    env = sequencing_v0.parallel_env(shapes=["line3"], reward={"name": "thesis_sequencing_v0", "shaped": False})
    assert len(env.reset(seed=0)[0]) == 3
    aircraft = env.task.simulator.world.entities[0, :2]
    aircraft["east_m"], aircraft["north_m"], aircraft["track_rad"] = 0, [-4700, 4700], [0, np.pi]
    _, rewards, terminated, truncated, _ = env.step(dict.fromkeys(env.agents, np.zeros(1)))
    assert list(rewards.values()) == pytest.approx([9.95, 9.95, -0.05])
    assert (list(terminated.values()), any(truncated.values()), env.agents) == (
        [True, True, False],
        False,
        ["flight-3"],
    )


def test_a_loss_of_separation_costs_five_and_ends_the_episode():
    env = sequencing_v0.parallel_env(shapes=["line3"], reward={"name": "thesis_sequencing_v0", "shaped": False})
    env.reset(seed=3)
    aircraft = env.task.simulator.world.entities[0, :3]
    aircraft["east_m"], aircraft["north_m"], aircraft["track_rad"] = [-5e3, 5e3, 0], [9e4, 9e4, -9e4], [1.5, -1.5, 0]
    _, rewards, *_ = env.step(dict.fromkeys(env.agents, np.zeros(1)))
    assert list(rewards.values()) == pytest.approx([-5.05, -5.05, -0.05])
    assert not env.agents
