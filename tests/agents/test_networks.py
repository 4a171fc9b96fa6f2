"""The quick forms of networks and optimisers, held to torch's plain ones."""

from copy import deepcopy

import pytest
import torch
from torch import nn

from redair.agents.learners.optimiser import Optimiser
from redair.agents.networks.interfaces import Shapes
from redair.agents.networks.mlp import Mlp, perceptron
from redair.envs.parts import Box


@pytest.mark.parametrize("rmsprop", [False, True])
@pytest.mark.parametrize("clip", [0.01, 100])
def test_steps_are_those_of_torchs_optimisers_with_clipping(rmsprop, clip):
    torch.manual_seed(0)
    ours = perceptron([4, 8, 2])
    theirs, optimiser = deepcopy(ours), Optimiser(ours, 0.01, True, clip, rmsprop)
    method = torch.optim.RMSprop(theirs.parameters(), alpha=0.9) if rmsprop else torch.optim.Adam(theirs.parameters())
    for step in range(20):
        numbers = torch.randn(16, 4) * (1 + step % 3)
        optimiser.descend(ours(numbers).square().mean(), step / 20)
        method.zero_grad()
        theirs(numbers).square().mean().backward()
        nn.utils.clip_grad_norm_(theirs.parameters(), clip)
        method.param_groups[0]["lr"] = 0.01 * (1 - step / 20)
        method.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=1e-4, rtol=0)


@pytest.mark.parametrize("copies", [1, 3])
@pytest.mark.parametrize("sizes", [[5, 2], [5, 8, 1], [5, 8, 8, 2]])
def test_a_perceptron_gives_what_its_layers_give_in_turn(copies, sizes):
    network, numbers = perceptron(sizes, copies), torch.randn(7, 3, 5)
    outputs = network(numbers), nn.Sequential(*network)(numbers)
    torch.testing.assert_close(*outputs)
    torch.testing.assert_close(*(torch.autograd.grad(each.square().sum(), [*network.parameters()]) for each in outputs))


@pytest.mark.parametrize("shared", [False, True])
def test_each_aircrafts_critic_takes_its_own_action_and_the_others_recorded_ones(shared):
    critic = Mlp(shared=shared).critic(Shapes((3, 4), Box(2)))
    observations, actions, others = torch.randn(5, 3, 4), torch.randn(5, 3, 2), torch.randn(5, 3, 2)
    inputs = []
    for aircraft in range(3):
        joint = others.clone()
        joint[:, aircraft] = actions[:, aircraft]
        inputs.append(torch.cat([each.roll(-aircraft * shared, 1).flatten(1) for each in (observations, joint)], 1))
    values = critic.value(observations, critic.encode(observations), actions, others)
    torch.testing.assert_close(values, nn.Sequential(*critic.body)(torch.stack(inputs, 1)))
