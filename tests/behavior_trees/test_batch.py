import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from py_trees import decorators
from py_trees.common import Status
from py_trees.composites import Selector, Sequence
from py_trees.timers import Timer

from redair.behavior_trees.batch import BatchTree
from redair.behavior_trees.catalog import TREES
from redair.behavior_trees.leaves import Leaf, Situation
from redair.sim import autopilot
from redair.sim.builtin import BuiltinSimulator
from redair.sim.controller import Team
from redair.sim.errors import InputError
from redair.sim.scenarios.coordinated import CoordinatedDefense

DECORATORS = [
    "Inverter",
    "FailureIsSuccess",
    "FailureIsRunning",
    "SuccessIsFailure",
    "SuccessIsRunning",
    "RunningIsFailure",
    "RunningIsSuccess",
]
shapes = st.recursive(
    st.just(None),
    lambda below: (
        st.tuples(st.sampled_from([Selector, Sequence]), st.booleans(), st.lists(below, max_size=4))
        | st.tuples(st.sampled_from(DECORATORS), below)
    ),
    max_leaves=12,
)


class Scripted(Leaf):
    """Its situation is a script of outcomes for each leaf, and a log of how each was ticked."""

    def evaluate(self, situation, ticked, running):
        script, log = situation
        log[int(self.name)] = ticked * (1 + running)
        return ticked & (script[int(self.name)] == 0), ticked & (script[int(self.name)] == 1)


def build(shape, leaves):
    if shape is None:
        leaves.append(Scripted(str(len(leaves))))
        return leaves[-1]
    if len(shape) == 2:
        return getattr(decorators, shape[0])("decorator", build(shape[1], leaves))
    return shape[0]("composite", shape[1], [build(each, leaves) for each in shape[2]])


@settings(max_examples=200)
@given(shapes, st.integers(0, 1000))
def test_a_batch_agrees_with_py_trees_tick_for_tick(shape, seed):
    rng, aircraft = np.random.default_rng(seed), 3
    tree, own_leaves = BatchTree(build(shape, [])), [[] for _ in range(aircraft)]
    own_trees, running = [build(shape, leaves) for leaves in own_leaves], np.zeros((aircraft, 1, len(tree.nodes)), bool)
    for _ in range(12):
        script = rng.integers(3, size=(len(own_leaves[0]), aircraft, 1))
        log, own_log = np.zeros_like(script), np.zeros_like(script)
        succeeded, still = tree.tick((script, log), np.ones((aircraft, 1), bool), running)
        for row, root in enumerate(own_trees):
            for leaf in own_leaves[row]:
                leaf.situation = script[:, row : row + 1], own_log[:, row : row + 1]
            root.tick_once()
            assert (root.status == Status.SUCCESS, root.status == Status.RUNNING) == (succeeded[row, 0], still[row, 0])
            assert [node.status == Status.RUNNING for node in root.iterate()] == running[row, 0].tolist()
        assert log.tolist() == own_log.tolist()


@pytest.mark.parametrize("name", [name for name in TREES if hasattr(TREES[name](), "tree")])
def test_each_shipped_tree_gives_the_same_commands_under_py_trees_own_tick(name):
    simulator = BuiltinSimulator(CoordinatedDefense(aircraft=1, targets=1), 1, np.random.default_rng(1))
    batched, plain, chaser = TREES[name](), TREES[name](), TREES["defense-fixed"]()
    teams = [Team.fresh(np.array([[1]]), each.profile.settle({}), each.memory) for each in (batched, plain)]
    defenders = Team.fresh(np.array([[0]]), [], chaser.memory)
    for _ in range(500):
        world = simulator.world
        commands, situation = batched.command(world, teams[0]), Situation(world, teams[1], plain.profile)
        for node in plain.tree.nodes:
            node.situation = situation
        teams[1].memory["intent"]["steering"] = 0
        plain.tree.root.tick_once()
        assert autopilot.steer(world, teams[1]).tobytes() == commands.tobytes()
        simulator.command(teams[0].members, commands)
        simulator.command(defenders.members, chaser.command(world, defenders))
        simulator.advance(1)


def test_a_node_that_cannot_be_batched_is_refused_by_name():
    with pytest.raises(InputError, match="'wait' is a Timer"):
        BatchTree(Sequence("root", True, [Timer("wait")]))
