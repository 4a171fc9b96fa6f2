"""Any torch module as a policy file."""

import io
import warnings
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import onnx
import torch

from redair.agents.catalog import find_controller
from redair.agents.manifest import INPUT, METADATA_KEY, Manifest
from redair.agents.runtime import Model
from redair.envs.parts import Observations, Reward
from redair.envs.pilot import Pilot, PilotSpec
from redair.envs.task import Task
from redair.sim.errors import InputError
from redair.sim.scenarios.catalog import find_scenario
from redair.sim.storage import write_whole

_OPSET = 17


def export_policy(module: torch.nn.Module, example: Observations, manifest: Manifest) -> bytes:
    """The bytes of a policy file.

    `module` maps observations, (rows, aircraft, ..., numbers), to one output for each of the manifest's
    networks. Every axis but the last may change size, and the export is checked at another shape.
    """
    data = with_manifest(to_onnx(module, example, {network.output: 3 for network in manifest.networks}), manifest)
    _compare(module, Model(data, "the export"), example)
    return data


def to_onnx(module: torch.nn.Module, example: Observations, outputs: Mapping[str, int]) -> bytes:
    """`outputs` gives each one's number of axes."""
    axes = {INPUT: {axis: f"axis{axis}" for axis in range(example.ndim - 1)}}
    axes |= {name: {axis: f"{name}{axis}" for axis in range(count)} for name, count in outputs.items()}
    buffer = io.BytesIO()
    with warnings.catch_warnings():
        # The newer exporter freezes the number of aircraft in recurrent networks, and embeds local paths.
        warnings.simplefilter("ignore", DeprecationWarning)
        warnings.simplefilter("ignore", torch.jit.TracerWarning)  # type: ignore[attr-defined]
        warnings.filterwarnings("ignore", "Exporting a model to ONNX with a batch_size")  # `_compare` checks that.
        torch.onnx.export(
            module,
            (torch.from_numpy(example[:2]),),
            buffer,  # type: ignore[arg-type]
            input_names=[INPUT],
            output_names=list(outputs),
            dynamic_axes=axes,
            opset_version=_OPSET,
            do_constant_folding=False,  # Weights keep their names, so another run can start from them.
            dynamo=False,
        )
    return buffer.getvalue()


def with_manifest(data: bytes, manifest: Manifest) -> bytes:
    model = onnx.load_from_string(data)
    onnx.helper.set_model_props(model, {METADATA_KEY: manifest.model_dump_json(exclude_none=True)})
    return bytes(model.SerializeToString())


def save_policy(module: torch.nn.Module, path: Path | str, *, pilot: PilotSpec, scenario: str, summary: str) -> None:
    """Write a policy file for a module that was trained elsewhere, on one of redair's environments.

    `module` maps a batch of single aircraft's observations to actions, scores or choices. A
    Stable-Baselines3 policy acts deterministically. `pilot` comes from the environment's `pilot()`.
    """
    task = Task(find_scenario(scenario), Pilot(pilot), Reward(), 2, np.random.default_rng(0), opponent=find_controller)
    table = {"name": task.scenario.name, **task.scenario.model_dump(mode="json", exclude_unset=True)}
    manifest = Manifest(summary=summary, pilot=pilot, scenario=table)
    data = export_policy(_EachAircraft(module, task.space.size), task.observations, manifest)
    if (size := Model(data, str(path)).run(task.observations)[0].shape[-1]) != task.space.size:
        raise InputError(f"the module gives {size} numbers for an aircraft; the pilot takes {task.space.size}")
    write_whole(Path(path), data)


class _EachAircraft(torch.nn.Module):
    def __init__(self, module: torch.nn.Module, size: int) -> None:
        super().__init__()
        self.module, self.size = module, size
        self.training = module.training  # Exporting restores this mode on every module within.

    def forward(self, observations: torch.Tensor) -> torch.Tensor:
        flat, predict = observations.flatten(0, 1), getattr(self.module, "_predict", None)
        output: torch.Tensor = predict(flat, deterministic=True) if predict else self.module(flat)
        if not output.is_floating_point():
            output = (output.reshape(-1, 1) == torch.arange(self.size)).float()
        return output.reshape(observations.shape[0], observations.shape[1], -1)


def _compare(module: torch.nn.Module, model: Model, example: Observations) -> None:
    other = np.ascontiguousarray(example[np.ix_(*(np.arange(min(size, 4) + 1) % size for size in example.shape[:-1]))])
    was_training = module.training
    with torch.no_grad():
        expected = module.eval()(torch.from_numpy(other))
    module.train(was_training)
    for got, wanted in zip(model.run(other), expected if isinstance(expected, tuple) else [expected], strict=True):
        if got.ndim != 3:
            raise InputError(f"the module's output has shape {got.shape}; expected (rows, aircraft, size)")
        if got.shape != wanted.shape or not np.allclose(got, wanted, rtol=1e-3, atol=1e-3, equal_nan=True):
            raise InputError(f"the exported network differs from the module on input of shape {other.shape}")
