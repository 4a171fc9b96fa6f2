"""Trains the world model on simulated raids."""

import json
from itertools import product

import numpy as np
import onnx
import torch
from torch import Tensor, nn
from torch.nn import functional

from redair.agents import world_model
from redair.agents.evaluation.forecasts import DEFENDERS, SEEN, fly_raids
from redair.agents.export import to_onnx
from redair.agents.learners.optimiser import Optimiser
from redair.agents.networks.grid import Trunk, cells_first
from redair.agents.networks.mlp import perceptron
from redair.envs.raiding import RAID_NUMBERS
from redair.sim.seeds import Purpose, generator

_SIZES = ((3, 4), (3, 3), (2, 2), (2, 3), (4, 5))
"""Defenders and raiders."""
_WIDTH, _BATCH, _WORLDS, ROUNDS = 48, 256, 100, 8000


class _Network(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.trunk, self.aim = Trunk(RAID_NUMBERS, _WIDTH, 2), perceptron([_WIDTH, _WIDTH, 1])
        self.holds = perceptron([_WIDTH, _WIDTH, 1])

    def forward(self, observations: Tensor) -> tuple[Tensor, Tensor]:
        cells, absent = self.trunk(cells_first(observations))
        return (self.aim(cells) + absent).squeeze(-1).permute(2, 0, 1), self.holds(cells.amax((0, 1))).squeeze(-1)


def train_world_model(seed: int, rounds: int = ROUNDS) -> bytes:
    torch.set_num_threads(1)
    torch.manual_seed(seed)
    rng, network, sets = generator(Purpose.TRAINING, seed), _Network(), []
    for sizes in _SIZES:
        flown = [
            fly_raids(*sides, sizes, max(_WORLDS * rounds // ROUNDS, 2), rng) for sides in product(SEEN, DEFENDERS)
        ]
        sets.append(
            [
                torch.from_numpy(np.concatenate([getattr(each, name) for each in flown]))
                for name in ("observations", "aims", "holds")
            ]
        )
    optimiser = Optimiser(network, 2e-3, decay=True)
    for done in range(rounds):
        rows = torch.from_numpy(rng.integers(len(sets[done % len(sets)][0]), size=_BATCH))
        observations, aims, holds = (each[rows] for each in sets[done % len(sets)])
        aim_logits, hold_logits = network(observations)
        loss = functional.cross_entropy(aim_logits.flatten(0, 1), aims.flatten(), ignore_index=-1)
        optimiser.descend(loss + functional.binary_cross_entropy_with_logits(hold_logits, holds.float()), done / rounds)
    model = onnx.load_from_string(to_onnx(network, sets[0][0][:2].numpy(), {"aims": 3, "holds": 1}))
    about = {"format_version": world_model.FORMAT_VERSION, "seed": seed, "rounds": rounds}
    onnx.helper.set_model_props(model, {world_model.METADATA_KEY: json.dumps(about)})
    return bytes(model.SerializeToString())
