import json

import numpy as np
import onnx
import pytest
import torch
from entities import STRIKE, team

from redair.agents.catalog import SHIPPED, find_controller, policy_files
from redair.agents.export import export_policy, save_policy
from redair.agents.manifest import METADATA_KEY, Manifest
from redair.agents.networks.grid import Grid
from redair.agents.networks.inherited import Inherited
from redair.agents.networks.interfaces import Shapes
from redair.agents.recipe import RECIPES, find_recipe
from redair.agents.runtime import Model
from redair.agents.training import LEARNERS, NETWORKS
from redair.envs import risk_aware_attack_v0
from redair.envs.parts import Box
from redair.sim.errors import InputError


@pytest.mark.parametrize("name", sorted(path.stem for path in RECIPES.glob("*.toml")))
def test_every_recipes_export_matches_its_torch_network(name):
    recipe, rng = find_recipe(name), np.random.default_rng(0)
    networks = recipe.network.make(NETWORKS)
    if name == "strike-team":
        networks = Inherited(networks=networks, policy_file=(SHIPPED / "risk-tunable.onnx").read_bytes())
    tasks = recipe.tasks(rng, lambda each: find_controller("raider-tree" if each.startswith("rival") else each))
    network = recipe.learner.make(LEARNERS).start(tasks, networks, rng).policy
    for parameter in network.parameters():
        parameter.data.normal_(0, 0.1)
    model = Model(export_policy(network, tasks[0].observations, Manifest(summary="", **recipe.serving())), name)
    for task in tasks:
        expected = network(torch.from_numpy(task.observations)).detach().numpy()
        assert model.run(task.observations)[0] == pytest.approx(expected, rel=1e-3, abs=1e-3)


@pytest.mark.parametrize("name", policy_files(SHIPPED))
def test_a_shipped_policy_was_trained_by_its_committed_recipe(name):
    manifest = Model.load(SHIPPED / f"{name}.onnx").manifest
    assert (recipe := find_recipe(name)) == recipe.check(manifest.recipe, name)


def test_padding_and_order_change_nothing_in_a_grid_network():
    torch.manual_seed(0)
    actor, grid = Grid(heads=2).actor(Shapes((3, 4, 20), Box(5))), torch.randn(2, 3, 4, 20)
    grid[..., 0] = 1
    padded = torch.nn.functional.pad(grid[:, [2, 0, 1]][:, :, [3, 1, 0, 2]], (0, 0, 0, 2, 0, 1))
    assert actor(padded)[:, :3].detach().numpy() == pytest.approx(actor(grid)[:, [2, 0, 1]].detach().numpy(), abs=1e-4)


def constant(path, choice):
    module = torch.nn.Linear(33, 7)
    module.weight.data[:], module.bias.data[:] = 0, torch.arange(7) == choice
    save_policy(module, path, pilot=risk_aware_attack_v0.pilot(), scenario="risk_aware_attack", summary="")
    return path


def test_a_mixture_draws_by_weight_and_keeps_its_draw_for_the_episode(redair, client, tmp_path, policies_folder):
    left, right = constant(tmp_path / "left.onnx", 0), constant(tmp_path / "right.onnx", 6)
    redair("mix", f"{left}=3", right, "--out", policies_folder / "mixed.onnx")
    with client.open([team("mixed")]) as exercise:
        lefts = [
            [exercise.tick(t, STRIKE, episode).commands[0].track_deg > 180 for t in range(3)] for episode in range(200)
        ]
    assert all(len(set(episode)) == 1 for episode in lefts)
    assert np.mean(lefts) == pytest.approx(0.75, abs=0.09)
    assert "differ in mission" in redair("mix", left, SHIPPED / "risk-tunable.onnx", "--out", "x.onnx", fails=True)


def test_a_module_of_the_wrong_size_is_refused(tmp_path):
    with pytest.raises(InputError, match="gives 5 numbers for an aircraft; the pilot takes 7"):
        save_policy(
            torch.nn.Linear(33, 5),
            tmp_path / "x.onnx",
            pilot=risk_aware_attack_v0.pilot(),
            scenario="risk_aware_attack",
            summary="",
        )


def edited(**changes):
    model = onnx.load(SHIPPED / "risk-tunable.onnx")
    onnx.helper.set_model_props(model, {METADATA_KEY: json.dumps(json.loads(model.metadata_props[0].value) | changes)})
    return model.SerializeToString()


def test_unusable_files_are_refused_by_name(redair, tmp_path):
    whole, pilot = edited(), Model(edited(), "").manifest.pilot.model_dump()
    for data, expected in [
        (whole[: len(whole) // 2], "not a whole ONNX model"),
        (edited(format_version=2), "policy format 2; this redair reads format 1"),
        (edited(pilot=pilot | {"observer": "os.system"}), "unknown observer 'os.system'"),
        (edited(pilot=pilot | {"observer": "bearing_history_v0"}), "its network fails"),
    ]:
        (tmp_path / "bad.onnx").write_bytes(data)
        message = redair("evaluate", "bad.onnx", "--episodes", 1, fails=True)
        assert "bad.onnx" in message
        assert expected in message


def test_a_policy_file_cannot_read_weights_from_another_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    onnx.save(onnx.load(SHIPPED / "risk-tunable.onnx"), "split.onnx", save_as_external_data=True, location="weights")
    assert (tmp_path / "weights").exists()
    with pytest.raises(InputError, match="not a whole ONNX model"):
        Model.load(tmp_path / "split.onnx")
