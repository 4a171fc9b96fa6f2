import json

import pytest
from entities import STRIKE, team
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from redair.agents.recipe import RECIPES
from redair.agents.runtime import Model


def test_the_demo_scores_four_scenarios_and_draws_them(redair, tmp_path):
    output = redair("demo")
    assert all(
        words in output for words in ("defense-maddpg in", "attack-hierarchical in", "0.5, then 0.97", "sequencing in")
    )
    assert (tmp_path / "redair-demo.png").read_bytes().startswith(b"\x89PNG")


def test_policies_here_and_on_a_server(redair, address):
    assert "theta=0.75: 0.5 (keep clear) to 1 (press on)" in redair("policies")
    here, there = (json.loads(redair("policies", "--json", *more))["policies"] for more in ([], ["--server", address]))
    assert [each for each in there if each in here] == here


def test_exercises_and_tune_keep_names_as_text(redair, address, client):
    name = "[bold]red\x1b[2J flag"
    with client.open([team("risk-tunable")], name) as exercise:
        exercise.tick(7, STRIKE[:1])
        assert "theta=0.9" in redair("tune", name, "θ=0.9", "--aircraft", "jet", "--server", address)
        listing = redair("exercises", "--server", address)
        assert exercise.tick(8, STRIKE).teams[0].aircraft["jet"].preferences["theta"] == 0.9
    assert r"[bold]red\x1b[2J flag at 7 s" in listing
    assert "no_target" in listing


def test_fly_over_grpc_scores_as_evaluate_does(redair, address, tmp_path):
    # It ends before anyone passes over a target. With that dead astern, rounding picks the way to turn.
    scenario = tmp_path / "short.toml"
    scenario.write_text('name = "coordinated_attack"\nduration_s = 100')
    flown = json.loads(redair("fly", scenario, "--episodes", 3, "--server", address, "--json"))
    evaluated = json.loads(redair("evaluate", "attack-hierarchical", "--scenario", scenario, "--episodes", 3, "--json"))
    assert flown["cost"] == pytest.approx(evaluated["cost"], rel=1e-6)
    assert flown["baselines"] == evaluated["baselines"]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("evaluate attack-madpg", "did you mean 'attack-maddpg'"),
        ("evaluate missing.onnx", "missing.onnx: No such file"),
        ("evaluate raider-tree", "give one with --scenario"),
        ("evaluate risk-tunable --episodes 1 --set theta=3", "theta is 3; expected 0.5 to 1"),
        ("tune x theta=0,8", "expected NAME=NUMBER"),
        ("fly coordinated_defence", "did you mean 'coordinated_defense'"),
        ("train risk-tuneable --out x.onnx", "did you mean 'risk-tunable'"),
        ("train risk-tunable --out x.pt", "ends in .onnx"),
        ("serve --listen 0.0.0.0:0", "not a loopback address"),
        ("serve --listen 50051", "expected HOST:PORT"),
        ("serve --policies nowhere", "nowhere: no such folder"),
        ("reproduce defence", "did you mean 'defense'"),
    ],
)
def test_a_mistake_gets_a_message(redair, arguments, words):
    assert words in redair(*arguments.split(), fails=True)


def short_recipe(tmp_path, *changes):
    text = (RECIPES / "paper-attack-hierarchical.toml").read_text()
    for old, new in [("times = 6, episodes = 200", "times = 2, episodes = 4"), *changes]:
        assert old in text
        text = text.replace(old, new)
    (tmp_path / "short.toml").write_text(text)
    return "short.toml"


def test_train_keeps_the_best_checkpoint_logs_and_repeats_itself(redair, tmp_path):
    recipe = short_recipe(tmp_path)
    for name in "ab":
        redair("train", recipe, "--out", f"{name}.onnx", "--rounds", 40, "--seed", 3)
    assert (tmp_path / "a.onnx").read_bytes() == (tmp_path / "b.onnx").read_bytes()
    logged = EventAccumulator(str(tmp_path / "runs" / "a-seed3")).Reload().Scalars("selection/cost")
    kept = Model.load(tmp_path / "a.onnx").manifest.training["selection"]["cost"]
    assert len({each.value for each in logged}) == 2
    assert kept == pytest.approx(min(each.value for each in logged))
    assert "a.onnx exists; add --force" in redair("train", recipe, "--out", "a.onnx", fails=True)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (("learning_rate", "learnig_rate"), "did you mean 'learning_rate'"),
        (("discount = 0.95", "discount = 95"), "discount: got 95"),
        (("decision_period_s", "decision_period_ms"), "did you mean 'decision_period_s'"),
        (("position_history_v0", "position_history"), "did you mean 'position_history_v0'"),
        (('"coordinated_attack"', '"coordinated_attack", lag = 1'), "did you mean 'lag_s'"),
        (('"cover_v0"', '"risk_v0"'), "not defined for the scenario"),
    ],
)
def test_a_fault_in_a_recipe_names_the_file_and_the_key(redair, tmp_path, change, words):
    message = redair("train", short_recipe(tmp_path, change), "--out", "x.onnx", fails=True)
    assert message.startswith("error: short.toml: ")
    assert words in message


def test_reproduce_draws_figures_and_resumes(redair, tmp_path):
    arguments = "reproduce", "paper-risk-tunable", "--budget", 0.3, "--seeds", 1, "--workers", 1, "--json"
    first, result = json.loads(redair(*arguments)), tmp_path / "runs/paper/paper-risk-tunable-seed0.json"
    written = result.stat().st_mtime_ns
    assert [row["theta"] for row in first["routes"]] == [0.75, 0.85, 0.95]
    assert [path.name for path in sorted(result.parent.glob("*.png"))] == [
        "paper-figure-15.png",
        "paper-figure-16.png",
        "paper-figure-17.png",
        "paper-figures.png",
    ]
    assert json.loads(redair(*arguments)) == first
    assert result.stat().st_mtime_ns == written
    assert "is from --budget 0.3" in redair("reproduce", "paper-risk-tunable", fails=True)


def test_reproduce_runs_the_thesis_too(redair, tmp_path):
    arguments = "--budget", 0.3, "--seeds", 1, "--workers", 1, "--episodes", 4, "--json"
    (row,) = json.loads(redair("reproduce", "paper-a-shaped", *arguments))["separation"]
    assert 0 < row["share_of_paper"] < 0.01
    assert (tmp_path / "runs/paper/thesis-figure-13.png").exists()


@pytest.mark.parametrize("policy", ["risk-tunable", "arrivals"])
def test_draw_writes_a_picture(redair, tmp_path, policy):
    redair("draw", policy, "--out", "tracks.png")
    assert (tmp_path / "tracks.png").read_bytes().startswith(b"\x89PNG")


def test_tree_draws_text_and_graphviz(redair):
    assert "safe at home?" in redair("tree", "raider-tree")
    assert redair("tree", "patrol-tree", "--dot").startswith("digraph")
