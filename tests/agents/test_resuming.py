"""Training that is stopped, spread over workers or moved to another device."""

import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from processes import REDAIR, eventually, running

from redair.agents.recipe import find_recipe
from redair.agents.training import Run
from redair.agents.training_job import Training
from redair.cli.training import varied

SMALL = {"worlds": 4, "selection.times": 1, "selection.episodes": 2}
RECIPE = """
summary = "Small"
scenario = { name = "coordinated_defense", duration_s = 60 }
pilot = { mission = "defense_v0", observer = "position_history_v0", actions = "target_v0", decision_period_s = 10 }
reward = "closing_v0"
network = { name = "mlp", hidden = [8] }
learner = { name = "maddpg", warm_up = 2, batch = 16, capacity = 500 }
worlds = 4
rounds = 200
selection = { times = 2, episodes = 2 }
"""


def small(name, root, **changes):
    recipe = find_recipe(str(root / name) if name.endswith(".toml") else name)
    return varied(recipe, SMALL | {"rounds": 24} | changes, name)


@pytest.mark.parametrize(
    ("name", "changes"),
    [
        ("paper-risk-tunable", {"learner.warm_up": 2}),
        ("paper-route-selection", {"learner.steps": 2}),
        ("examples/simple_spread.toml", {"learner.warm_up": 2}),
    ],
)
def test_a_run_in_slices_gives_the_policy_of_one_in_a_piece(root, name, changes):
    recipe, saved, slices = small(name, root, **changes), None, 0
    while (done := Training(name, recipe, 1, slice_s=0).advance(saved)).saved:
        saved, slices = done.saved, slices + 1
    assert (slices, done.result.best.data) == (2, Training(name, recipe, 1).advance(None).result.best.data)


def test_a_league_gives_the_same_pair_from_either_side_and_resumes(root):
    few = {
        "variants": [{"worlds": 2, "defender_policy": "rival-past"}],
        "learner.steps": 2,
        "rounds": 12,
        "rival.every": 8,
    }
    raiders = small("raider-league", root, **few)
    defenders = small("defense-sparring", root, **few | {"variants": [{"worlds": 2, "raider_policy": "rival-latest"}]})
    one = Training("raiders", raiders, 0, slice_s=0, related={"defense-sparring": defenders})
    other = Training("defenders", defenders, 0, related={"raider-league": raiders}).advance(None).result
    resumed = one.advance(one.advance(None).saved).result
    assert resumed.rival[:20_000] == other.best.data[:20_000]
    assert other.rival[:20_000] == resumed.best.data[:20_000] != resumed.rival[:20_000]


def test_the_committed_checkpoint_of_format_1_still_resumes(root, tmp_path):
    (tmp_path / "small.toml").write_text(RECIPE)
    done = Training("small.toml", find_recipe(str(tmp_path / "small.toml")), 0).advance(
        (root / "tests/stored/checkpoint-1.zip").read_bytes()
    )
    assert (done.result.reports[0].rounds, done.result.reports[-1].rounds, done.saved) == (20, 200, None)


def test_a_killed_worker_and_a_killed_caller_both_resume_to_the_same_policies(redair, tmp_path):
    Path("small.toml").write_text(RECIPE)
    redair("train", "small.toml", "--out", "whole/p.onnx", "--seeds", 2, "--workers", 1)
    arguments = "train", "small.toml", "--out", "p.onnx", "--seeds", 2, "--checkpoint-s", 0

    def checkpoints():
        return {path.stat().st_mtime_ns for path in tmp_path.glob("runs/p-seed0/checkpoint-*.zip")}

    with running(*REDAIR, *arguments, "--workers", 2) as caller:
        eventually(checkpoints, ignoring=OSError)
        children = Path(f"/proc/{caller.pid}/task/{caller.pid}/children").read_text().split()
        for pid in (each for each in children if b"spawn_main" in Path(f"/proc/{each}/cmdline").read_bytes()):
            os.kill(int(pid), signal.SIGKILL)
        seen = set()
        eventually(lambda: seen.update(checkpoints()) or len(seen) > 3, ignoring=OSError)
    assert list(tmp_path.glob("p*.onnx")) == []
    redair(*arguments, "--workers", 1)
    assert [
        (tmp_path / f"p-seed{seed}.onnx").read_bytes() == (tmp_path / f"whole/p-seed{seed}.onnx").read_bytes()
        for seed in (0, 1)
    ] == [True] * 2
    assert checkpoints() == set()


def test_a_sweep_names_its_files_and_an_evaluation_is_the_same_on_any_number_of_workers(redair, tmp_path):
    Path("small.toml").write_text(RECIPE)
    redair(
        "train",
        "small.toml",
        "--out",
        "p.onnx",
        "--rounds",
        4,
        "--sweep",
        "learner.learning_rate=1e-3,0.01",
        "--workers",
        1,
    )
    assert sorted(path.name for path in tmp_path.glob("*.onnx")) == [
        f"p-learner.learning_rate={each}-seed0.onnx" for each in (0.001, 0.01)
    ]
    arguments = "evaluate", "risk-tunable", "--episodes", 2, "--seeds", 2, "--sweep", "theta=0.5,1", "--json"
    assert (runs := redair(*arguments, "--workers", 2)) == redair(*arguments, "--workers", 1)
    assert len({each["regret"] for each in json.loads(runs)["runs"]}) == 4


def test_two_ray_nodes_give_the_local_result_though_a_worker_is_killed(program, redair, root, tmp_path):
    """Ray binds to every interface and asks cloud metadata addresses, so it gets a network with only loopback."""
    Path("small.toml").write_text(RECIPE)
    redair("train", "small.toml", "--out", "local/p.onnx", "--seeds", 2, "--workers", 1)
    namespace = program("unshare"), "--map-root-user", "--net", "--pid", "--fork", "--mount-proc", "--kill-child"
    environment = os.environ | {
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), str(Path(program("ip")).parent), os.environ["PATH"]])
    }
    done = subprocess.run(
        [*namespace, "bash", root / "tests/agents/two_ray_nodes.sh"],
        env=environment,
        capture_output=True,
        text=True,
        timeout=400,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert "2 nodes" in done.stdout
    for seed in 0, 1:
        assert (tmp_path / f"p-seed{seed}.onnx").read_bytes() == (tmp_path / f"local/p-seed{seed}.onnx").read_bytes()


@pytest.mark.parametrize("name", ["paper-risk-tunable", "paper-attack-hierarchical", "paper-route-selection"])
def test_learners_keep_every_tensor_on_the_device_that_they_are_given(root, name):
    """torch's lazy device stands in for a GPU: it too refuses to mix with the CPU."""
    import torch._lazy.ts_backend

    if not getattr(torch, "lazy_is_ready", False):
        torch._lazy.ts_backend.init()
        torch.lazy_is_ready = True
    changes = (
        {"learner.steps": 2} if "route" in name else {"learner.warm_up": 0, "learner.updates": 1, "learner.batch": 4}
    )
    run = Run(small(name, root, **changes | {"rounds": 2}), 0, device="lazy")
    assert any("loss" in key for report in run.reports() for key in report.measures)
    assert {each.device.type for each in run._sides[0].learner.policy.parameters()} == {"lazy"}


def test_an_unknown_device_is_named(redair):
    assert "expected cpu, cuda or cuda:N" in redair(
        "train", "risk-tunable", "--out", "x.onnx", "--device", "gpu", fails=True
    )
