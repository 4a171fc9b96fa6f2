import json
import sqlite3
from dataclasses import replace

import numpy as np
import pytest
from entities import BLUE, RED, asset, jet, team
from processes import eventually, recording_of
from scipy.special import expit, logit

from redair.instructor.trainer.evidence import Evidence
from redair.instructor.trainer.proficiency import Proficiency
from redair.instructor.trainer.records import Records
from redair.proto import redair_pb2 as pb
from redair.sim.errors import InputError

NAME = "=Pilot'); DROP TABLE evidence; --"
HELD = Evidence("run/1", "a", "s", "2027-01-01T00:00:00+00:00", 0.5, 0, 20e3)


def episode(exercise, number, nearest_km):
    """The raider comes so near the plant. Gives the difficulty that it flew at."""
    for time_s, north in enumerate(np.linspace(30, nearest_km, 8)):
        exercise.tick(
            15 * time_s,
            [jet("pilot", 50, 0, ""), jet("raider", 0, north, "red", RED), asset("plant", 0, 0, BLUE)],
            number,
        )
    return exercise.teams[0].preferences["difficulty"]


def test_it_adapts_between_episodes_gives_way_to_the_instructor_and_counts_nothing_twice(client, redair, recordings):
    with client.open([team("raider-league", "red")], "coached") as exercise:
        client.instruct("coached", coaching=pb.Coaching(trainee=NAME, entity_ids=["pilot"]))
        first, after_holding, after_a_leak = (episode(exercise, *each) for each in enumerate((25, 1, 25)))
        assert first < after_holding > after_a_leak
        assert f"{NAME} let 1 through at {after_holding:.2f}, and has held 1 of 2" in exercise.rules.coaching.reason
        client.tune("coached", {"difficulty": 0.11})
        assert (episode(exercise, 3, 25), episode(exercise, 4, 25)) == (0.11, 0.11)
    live = eventually(lambda: len(kept := Records().read(NAME)) == 5 and kept)
    assert [(each.leaks, each.margin_m, each.scenario) for each in live[:2]] == [
        (0, 22e3, "1 against 1"),
        (1, 0, "1 against 1"),
    ]
    recording = recording_of(recordings, "coached")
    assert "Added 0 of 5" in redair("trainees", "add", recording)
    assert "4 of 5" in redair("trainees", "list")
    assert len(json.loads(redair("trainees", "export", NAME))["episodes"]) == 5
    redair("trainees", "export", NAME, "--csv", "record.csv")
    redair("trainees", "delete", NAME)
    assert not any(b"DROP TABLE" in path.read_bytes() for path in Records().path.parent.glob("trainees.*"))
    assert "Added 5 of 5" in redair("trainees", "add", recording, "--trainee", NAME, "--aircraft", "pilot")
    assert [replace(each, started="") for each in Records().read(NAME)] == [replace(each, started="") for each in live]


def test_the_estimate_finds_a_known_proficiency_and_its_spread_is_honest():
    rng, errors = np.random.default_rng(0), []
    for level in rng.uniform(0.1, 0.9, 25):
        history = []
        for _ in range(30):
            difficulty = (
                Proficiency.of(history[-30:]).difficulty_for(0.7) if len(history) % 5 == 0 else history[-1].difficulty
            )
            passed = rng.random() < expit(4.6 * (level - difficulty) + logit(0.7) - np.array([-1.4, 0, 1, 2.1, 3.7]))
            history.append(
                replace(
                    HELD,
                    difficulty=difficulty,
                    leaks=2 - int(passed[:2].sum()),
                    margin_m=(4e3, 12e3, 20e3, 30e3)[passed[2:].sum()],
                )
            )
        errors.append(((known := Proficiency.of(history)).level - level, known.spread))
    error, spread = np.sqrt(np.mean(np.square(errors), axis=0))
    assert error < min(0.14, 1.3 * spread)


def test_a_record_of_schema_1_opens_and_a_newer_one_is_refused(root, tmp_path):
    (path := tmp_path / "old.sqlite").write_bytes((root / "tests/stored/trainees-1.sqlite").read_bytes())
    assert Records(path).read() == [HELD]
    sqlite3.connect(path).execute("PRAGMA user_version = 2")
    with pytest.raises(InputError, match="schema 2"):
        Records(path).add([HELD])


def test_the_study_runs_through_a_server(redair):
    found = json.loads(
        redair("reproduce", "adaptive-training", "--trainees", 3, "--episodes", 6, "--workers", 1, "--json")
    )
    assert found["fixed_in_band"] == max(found["fixed_in_band_by_difficulty"].values())
    assert (0 <= found["adaptive_in_band"] <= 1, found["mean_difficulty_error"] < 0.3) == (True, True)
