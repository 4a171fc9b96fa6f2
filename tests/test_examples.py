"""Every example runs as its how-to says, and the docs show it as it is."""

import json
import os
import re
import shutil

import pytest
from entities import STRIKE, team
from mpe2 import simple_spread_v4

from redair.bridges.client import Client, Refused
from redair.bridges.spawn import spawned_server
from redair.proto import redair_pb2 as pb


def test_the_readmes_client_flies(python, root, address):
    example = root / "examples/own_simulator.py"
    assert example.read_text() in (root / "README.md").read_text()
    assert 295 < int(re.fullmatch(r"Arrived after (\d+) s\n", python(example, address))[1]) < 315


def test_a_scenario_file(redair, root, address):
    flown = json.loads(
        redair("fly", root / "examples/four_against_three.toml", "--episodes", 2, "--server", address, "--json")
    )
    assert flown["gap_closed"] is None
    assert abs(flown["over_rematching"]) < 0.3


def test_a_stable_baselines3_policy_is_served_as_it_acts(python, root, tmp_path, client, policies_folder):
    check = "seen, _ = env.reset(seed=0); print(model.predict(seen, deterministic=True)[0], seen[-1])"
    action, theta = python("-c", (root / "examples/train_with_sb3.py").read_text() + check, 400).split()
    shutil.copy(tmp_path / "sb3-risk.onnx", policies_folder)
    centred = [
        STRIKE[0],
        pb.Entity(id="sam", kind=pb.KIND_THREAT, side=pb.SIDE_RED, local=pb.Local(), radius_m=2e4),
        STRIKE[2],
    ]
    with client.open([team("sb3-risk", theta=float(theta))]) as exercise:
        (command,) = exercise.tick(0, centred).commands
    turn = (command.track_deg + 180) % 360 - 180
    assert (round(command.load_factor) * ((turn > 0) - (turn < 0))) == [-4, -3, -2, 0, 2, 3, 4][int(action)]


def test_parts_from_another_package_are_trained_evaluated_and_served(python, root, tmp_path, monkeypatch):
    shutil.copytree(root / "examples/my_parts", tmp_path / "source")
    python("-m", "pip", "install", "--quiet", "--no-build-isolation", "--no-index", "--target", "site", "./source")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"), prepend=os.pathsep)
    python("-m", "redair.cli", "train", "source/recipe.toml", "--out", "served/mine.onnx")
    score = json.loads(python("-m", "redair.cli", "evaluate", "served/mine.onnx", "--episodes", 5, "--json"))
    assert score["over_rematching"] < 0.5
    raid = [pb.Entity(id="raider", kind=pb.KIND_AIRCRAFT, side=pb.SIDE_RED, team="red", local=pb.Local(north_m=-30e3))]
    with spawned_server(tmp_path / "served") as address, Client(address) as client:
        orders = client.open([team("mine"), team("cautious-tree", "red")]).tick(0, [STRIKE[0], *raid])
    assert [each.activity for each in orders.commands] == ["intercept", "run away"]


def test_an_outside_environment_is_trained_on_and_served_through_act(redair, root, client, policies_folder):
    recipe, out = root / "examples/simple_spread.toml", policies_folder / "spread.onnx"
    short = recipe.read_text().replace("times = 4, episodes = 50", "times = 1, episodes = 4")
    (policies_folder / "spread.toml").write_text(short)
    redair("train", policies_folder / "spread.toml", "--out", out, "--rounds", 120)
    assert json.loads(redair("evaluate", out, "--scenario", recipe, "--episodes", 4, "--json"))["random_return"] < 0
    assert "give its recipe" in redair("evaluate", out, fails=True)

    env = simple_spread_v4.parallel_env(continuous_actions=True)
    observations, _ = env.reset(seed=0)
    while env.agents:
        actions = client.act("spread", observations)
        assert all(len(action) == 5 and 0 <= min(action) <= max(action) <= 1 for action in actions.values())
        observations, *_ = env.step(actions)
    with pytest.raises(Refused, match="'agent_0' has 2 numbers; expected 18"):
        client.act("spread", {"agent_0": [1, 2]})


def test_links_in_the_docs_lead_somewhere(root):
    pages = [root / "README.md", *(root / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#:]+)(?:#[^)]*)?\)", page.read_text())]
    assert len(links) > 10
    assert [(page.name, link) for page, link in links if not (page.parent / link).exists()] == []
