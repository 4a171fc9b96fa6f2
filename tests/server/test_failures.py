import math

import pytest
import torch
from entities import asset, by_id, jet, notices, team

from redair.agents.export import save_policy
from redair.behavior_trees.controller import TreeController
from redair.behavior_trees.leaves import Pursue
from redair.envs import risk_aware_attack_v0
from redair.proto import redair_pb2 as pb
from redair.server.exercise import Exercise

ENTITIES = [jet("near", 0, 0, "one"), jet("far", 0, -900, "two", track_deg=33), asset("depot", 10, 10)]


def check(orders):
    near, far = by_id(orders)["near"], by_id(orders)["far"]
    assert (near.status, far.status, far.track_deg) == (pb.STATUS_ACTIVE, pb.STATUS_FAILED, pytest.approx(33))
    assert notices(orders) == {("policy_failed", "far")}


def raising(situation):
    if (situation.goal.range_m > 5e5).any():
        raise RuntimeError("too far")
    return 0.0


@pytest.mark.parametrize(
    "offset", [raising, lambda situation: [[math.nan if far else 0] for far in situation.goal.range_m > 5e5]]
)
def test_a_tree_that_fails_for_one_team_still_flies_the_other(offset):
    exercise, orders = Exercise("x"), pb.Orders()
    tree = TreeController(Pursue("attack", lambda situation: situation.goal.uid, offset), "")
    exercise.set_teams([team("tree", "one"), team("tree", "two")], {"tree": tree})
    exercise.tick(pb.Tick(time_s=0, entities=ENTITIES), orders)
    check(orders)


def test_so_does_a_network_that_gives_nan(client, policies_folder):
    class NanWhenFar(torch.nn.Module):
        def forward(self, observations):
            return torch.sqrt(10 - observations[:, 3:4]) * torch.ones(7)

    save_policy(
        NanWhenFar(),
        policies_folder / "nan.onnx",
        pilot=risk_aware_attack_v0.pilot(),
        scenario="risk_aware_attack",
        summary="",
    )
    with client.open([team("nan", "one"), team("nan", "two")]) as exercise:
        check(exercise.tick(0, ENTITIES))


def test_serving_loads_no_training_or_drawing_library_and_no_telemetry(python):
    script = (
        "import os, sys, redair.cli.main, redair.server.host\n"
        "from redair.agents.catalog import built_in_controllers\n"
        "from redair.server.library import Library\n"
        "Library(built_in_controllers())\n"
        "print(sorted({'torch', 'pettingzoo', 'gymnasium', 'matplotlib', 'onnx'} & set(sys.modules)))\n"
        "print(os.environ['ORT_DISABLE_TELEMETRY'])"
    )
    assert python("-c", script).split() == ["[]", "1"]
