"""Networks that keep part of an earlier policy."""

import onnx
import torch
from torch import nn

from redair.agents.networks.interfaces import Architecture, Critic, Shapes
from redair.sim.errors import InputError


class Inherited(Architecture):
    """Weights that the policy file has under the same name and shape are copied, and not trained further."""

    networks: Architecture
    policy_file: bytes

    def actor(self, shapes: Shapes) -> nn.Module:
        return self._inherit(self.networks.actor(shapes))

    def values(self, shapes: Shapes) -> nn.Module:
        return self._inherit(self.networks.values(shapes))

    def critic(self, shapes: Shapes) -> Critic:
        return self.networks.critic(shapes)

    def state_value(self, shapes: Shapes) -> nn.Module:
        return self.networks.state_value(shapes)

    def _inherit(self, network: nn.Module) -> nn.Module:
        earlier = {each.name: each for each in onnx.load_from_string(self.policy_file).graph.initializer}
        for name, parameter in network.named_parameters():
            if name in earlier and tuple(earlier[name].dims) == parameter.shape:
                parameter.requires_grad_(False).copy_(torch.tensor(onnx.numpy_helper.to_array(earlier[name])))
        if len({parameter.requires_grad for parameter in network.parameters()}) < 2:
            raise InputError("builds_on: the earlier policy has all of this network's weights, or none; expected some")
        return network
