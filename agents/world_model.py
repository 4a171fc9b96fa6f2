"""The world model: which asset each raider is going for, and the chance that the defence holds."""

import json
from pathlib import Path

import numpy as np
from scipy.special import expit, softmax

from redair.agents.manifest import INPUT
from redair.agents.runtime import open_session
from redair.envs.parts import Observations
from redair.envs.raiding import observe_raid
from redair.sim.errors import InputError
from redair.sim.kernel import Floats, Ints, Records

SHIPPED = Path(__file__).parent / "models" / "world-model.onnx"
FORMAT_VERSION, METADATA_KEY = 1, "redair.world_model"
HORIZON_S = 120.0


class WorldModel:
    def __init__(self, path: Path = SHIPPED) -> None:
        self._session = open_session(path.read_bytes(), str(path))
        about = json.loads(self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY, "{}"))
        if about.get("format_version") != FORMAT_VERSION:
            raise InputError(f"{path}: not a world model of format {FORMAT_VERSION}")

    def predict(self, observations: Observations) -> tuple[Floats, Floats]:
        """From what `raid_v0` sees: (rows, raiders, assets) chances, and (rows,) that none leaks within HORIZON_S."""
        aims, holds = self._session.run(None, {INPUT: observations})
        return softmax(aims, axis=-1), np.where(observations[..., 0].any(axis=(1, 2)), expit(holds), 1.0)

    def read(self, entities: Records, raiders: Ints, assets: Ints) -> tuple[Floats, Floats]:
        return self.predict(observe_raid(entities, raiders, assets))
