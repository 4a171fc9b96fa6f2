"""Random streams that cannot overlap, so that no seed evaluates on what training or selection saw."""

from enum import IntEnum

import numpy as np


class Purpose(IntEnum):
    TRAINING = 1
    SELECTION = 2
    EVALUATION = 3


def generator(purpose: Purpose, seed: int) -> np.random.Generator:
    return np.random.default_rng(np.random.SeedSequence(seed, spawn_key=(int(purpose),)))
