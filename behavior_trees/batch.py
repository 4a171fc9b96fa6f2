"""Ticking one py-trees tree for a whole batch of aircraft.

py-trees' state comes down to one RUNNING bit a node: whatever a tick does not reach is reset.
"""

from typing import Any

import numpy as np
from py_trees import decorators
from py_trees.behaviour import Behaviour
from py_trees.common import Status
from py_trees.composites import Selector, Sequence

from redair.behavior_trees.leaves import Leaf, Situation
from redair.sim.errors import InputError
from redair.sim.kernel import Bools

_SUCCESS, _RUNNING, _FAILURE = Status.SUCCESS, Status.RUNNING, Status.FAILURE
_RENAMINGS: dict[type[Behaviour], dict[Status, Status]] = {
    decorators.Inverter: {_SUCCESS: _FAILURE, _FAILURE: _SUCCESS},
    decorators.FailureIsSuccess: {_FAILURE: _SUCCESS},
    decorators.FailureIsRunning: {_FAILURE: _RUNNING},
    decorators.SuccessIsFailure: {_SUCCESS: _FAILURE},
    decorators.SuccessIsRunning: {_SUCCESS: _RUNNING},
    decorators.RunningIsFailure: {_RUNNING: _FAILURE},
    decorators.RunningIsSuccess: {_RUNNING: _SUCCESS},
}


class BatchTree:
    def __init__(self, root: Behaviour) -> None:
        self.root = root
        self.nodes = list(root.iterate())
        self._numbers = {node: number for number, node in enumerate(self.nodes)}
        self._leaves: dict[Behaviour, Leaf] = {node: node for node in self.nodes if isinstance(node, Leaf)}
        for node, leaf in self._leaves.items():
            leaf.place(self._numbers[node])
        for node in self.nodes:
            if not isinstance(node, Leaf) and type(node) not in (Selector, Sequence, *_RENAMINGS):
                raise InputError(
                    f"node {node.name!r} is a {type(node).__name__}, which cannot run over a batch; "
                    "use Selector, Sequence, a decorator that renames a status, or a redair Leaf"
                )

    def tick(self, situation: Situation, ticked: Bools, running: Bools) -> tuple[Bools, Bools]:
        """Who succeeded and who is running at the root. Updates `running`, (rows, members, nodes)."""
        before = running.copy()
        running[:] = False
        return self._tick(self.root, situation, ticked, before, running)

    def _tick(
        self, node: Behaviour, situation: Situation, ticked: Bools, before: Bools, after: Bools
    ) -> tuple[Bools, Bools]:
        nobody, number = np.zeros(ticked.shape, bool), self._numbers[node]
        if not np.count_nonzero(ticked):
            return nobody, nobody
        if node in self._leaves:  # `isinstance` is slow on py-trees' abstract classes.
            succeeded, running = self._leaves[node].evaluate(situation, ticked, before[:, :, number])
            succeeded = nobody if succeeded is None else succeeded
            running = nobody if running is None else running
        elif type(node) not in _RENAMINGS:
            succeeded, running = self._tick_children(node, situation, ticked, before, after)
        else:
            succeeded, running = self._tick_decorated(node, situation, ticked, before, after)
        after[:, :, number] = running
        return succeeded, running

    def _tick_children(
        self, node: Any, situation: Situation, ticked: Bools, before: Bools, after: Bools
    ) -> tuple[Bools, Bools]:
        resuming = ticked & before[:, :, self._numbers[node]] if node.memory else None
        going_on = ticked if resuming is None else ticked ^ resuming
        any_succeeded, any_running = np.zeros(ticked.shape, bool), np.zeros(ticked.shape, bool)
        for child in node.children:
            if resuming is not None:
                going_on = going_on | (resuming & before[:, :, self._numbers[child]])
            succeeded, running = self._tick(child, situation, going_on, before, after)
            any_running |= running
            if type(node) is Sequence:
                going_on = succeeded
            else:
                any_succeeded |= succeeded
                going_on = going_on ^ (succeeded | running)
        return going_on if type(node) is Sequence else any_succeeded, any_running

    def _tick_decorated(
        self, node: Behaviour, situation: Situation, ticked: Bools, before: Bools, after: Bools
    ) -> tuple[Bools, Bools]:
        child, renaming = node.children[0], _RENAMINGS[type(node)]
        succeeded, running = self._tick(child, situation, ticked, before, after)
        renamed = {status: np.zeros(ticked.shape, bool) for status in (_SUCCESS, _RUNNING, _FAILURE)}
        for status, who in (_SUCCESS, succeeded), (_RUNNING, running), (_FAILURE, ticked ^ (succeeded | running)):
            renamed[renaming.get(status, status)] |= who
        if _RUNNING in renaming:  # py-trees stops a running child once its decorator has finished.
            after[:, :, [self._numbers[below] for below in child.iterate()]] = False
        return renamed[_SUCCESS], renamed[_RUNNING]
