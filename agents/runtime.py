"""The only module that imports onnxruntime, so that its defaults are set right in one place."""

import hashlib
import os
import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from redair.agents.manifest import INPUT, METADATA_KEY, Manifest
from redair.envs.parts import Observations
from redair.sim.errors import InputError
from redair.sim.kernel import Floats

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # It is on by default, and read at import.

import onnxruntime  # noqa: TID251

_FATAL_ONLY, _TRIALS = 4, 8


def open_session(data: bytes, where: str) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1  # More threads spin while idle.
    options.log_severity_level = _FATAL_ONLY
    # A model may name outside files for its weights. Here it will find none.
    with tempfile.TemporaryDirectory() as empty:
        options.add_session_config_entry("session.model_external_initializers_file_folder_path", empty)
        try:
            return onnxruntime.InferenceSession(
                data, options, providers=["CPUExecutionProvider"], enable_fallback=False
            )
        except Exception as error:  # onnxruntime's exceptions share no narrower base.
            raise InputError(f"{where}: not a whole ONNX model ({str(error)[:200]})") from None


class Model:
    """A policy file, loaded from its bytes."""

    def __init__(self, data: bytes, where: str) -> None:
        self.data, self.where, self.digest = data, where, hashlib.sha256(data).hexdigest()
        self._session = open_session(data, where)
        text = self._session.get_modelmeta().custom_metadata_map.get(METADATA_KEY)
        if text is None:
            raise InputError(f"{where}: an ONNX model without a redair manifest; write it with export_policy")
        self.manifest = Manifest.parse(text, where)
        self._outputs = [network.output for network in self.manifest.networks]

    def __reduce__(self) -> tuple[type["Model"], tuple[bytes, str]]:
        return Model, (self.data, self.where)

    @classmethod
    def load(cls, path: Path) -> "Model":
        try:
            return cls(path.read_bytes(), str(path))
        except OSError as error:
            raise InputError(f"{path}: {error.strerror}") from None

    def run(self, observations: Observations) -> list[Floats]:
        """The output of each of the manifest's networks."""
        try:
            outputs: list[Floats] = self._session.run(self._outputs, {INPUT: observations})
        except Exception as error:
            raise InputError(f"{self.where}: its network fails on its observations ({str(error)[:300]})") from None
        return outputs


class RowsApart(Model):
    """The same model, where no row's outputs may depend on its company, even in the last bit.

    ONNX Runtime sums in an order that can depend on the shape. So rows run one by one, and together only at a shape
    where that has given the same bits several times.
    """

    def __init__(self, model: Model) -> None:
        vars(self).update(vars(model))
        self._agreed: dict[tuple[int, ...], int] = {}
        """How often, or -1 once it has not."""

    def run(self, observations: Observations) -> list[Floats]:
        run, agreed = super().run, self._agreed.get(observations.shape, 0)
        if agreed == _TRIALS or len(observations) == 1:
            return run(observations)
        apart = [np.concatenate(each) for each in zip(*map(run, observations[:, None]), strict=True)]
        if agreed >= 0:
            self._agreed[observations.shape] = agreed + 1 if all(map(np.array_equal, apart, run(observations))) else -1
        return apart
