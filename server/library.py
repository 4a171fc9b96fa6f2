"""The policies that a server offers, each flown once before anyone can ask for it."""

import itertools
import logging
from collections.abc import Mapping
from pathlib import Path

from redair.agents.catalog import policy_files
from redair.agents.policy import Policy
from redair.agents.runtime import Model
from redair.agents.vector_policy import VectorPolicy
from redair.proto import redair_pb2 as pb
from redair.server.exercise import Exercise
from redair.sim.controller import Controller
from redair.sim.errors import InputError

_log = logging.getLogger(__name__)


class Library:
    """A file in `folder` takes its own name, and hides a built-in policy of that name."""

    def __init__(self, built_in: Mapping[str, Controller], folder: Path | None = None) -> None:
        self._built_in, self._folder = built_in, folder
        self._stamps: dict[str, tuple[int, int]] = {}
        self._loaded: dict[str, Controller | VectorPolicy] = {}
        for controller in built_in.values():
            rehearse(controller)
        if folder:
            self._scan(policy_files(folder))

    def controllers(self) -> Mapping[str, Controller]:
        return {name: each for name, each in self.policies().items() if not isinstance(each, VectorPolicy)}

    def policies(self) -> Mapping[str, Controller | VectorPolicy]:
        """As they are now. Controllers handed out earlier go on working."""
        if self._folder:
            try:
                self._scan(policy_files(self._folder))
            except (InputError, OSError) as error:
                _log.error("Serving the policies that were last read: %s", error)
        return {**self._built_in, **self._loaded}

    def _scan(self, files: Mapping[str, Path]) -> None:
        for name in self._stamps.keys() - files.keys():
            del self._stamps[name]
            self._loaded.pop(name, None)
        for name, path in files.items():
            status = path.stat()
            if self._stamps.get(name) == (stamp := (status.st_mtime_ns, status.st_size)):
                continue
            self._stamps[name] = stamp
            try:
                self._loaded[name] = _load(path)
            except InputError as error:
                _log.error("Policy file refused: %s", error)


def _load(path: Path) -> Controller | VectorPolicy:
    model = Model.load(path)
    if model.manifest.vectors:
        return VectorPolicy(model)
    if not rehearse(policy := Policy(model)):
        raise InputError(f"{path}: its network fails on what its observer gives it")
    return policy


def rehearse(controller: Controller) -> bool:
    """Flies two ticks among entities of every kind, which compiles its kernels. True if it did not fail."""
    exercise, tick, orders = Exercise("rehearsal"), pb.Tick(), pb.Orders()
    exercise.set_teams([pb.Team(name="blue", policy="this")], {"this": controller})
    cast = itertools.product(pb.Kind.values()[1:], (pb.SIDE_BLUE, pb.SIDE_RED), range(3))
    for number, (kind, side, _) in enumerate(cast):
        position = pb.Geodetic(latitude_deg=number / 50, longitude_deg=number % 7 / 20)
        team = "blue" if (kind, side) == (pb.KIND_AIRCRAFT, pb.SIDE_BLUE) else ""
        tick.entities.add(id=str(number), kind=kind, side=side, team=team, geodetic=position, speed_mps=250)
    for tick.time_s in (0, 1):
        exercise.tick(tick, orders)
    return all(command.status != pb.STATUS_FAILED for command in orders.commands)
