"""The policies that a server offers, each flown once before anyone can ask for it."""

import asyncio
import itertools
from collections.abc import Mapping
from pathlib import Path

import structlog

from redair.agents.catalog import policy_files
from redair.agents.policy import Policy
from redair.agents.runtime import Model
from redair.agents.vector_policy import VectorPolicy
from redair.proto import redair_pb2 as pb
from redair.server.exercise import Exercise
from redair.sim.controller import Controller
from redair.sim.errors import InputError
from redair.sim.kernel import on_first_compile

_AREA = (-5, -5), (5, -5), (0, 5)
_log = structlog.get_logger()


class Library:
    """A file in `folder` takes its own name, and hides a built-in policy of that name."""

    def __init__(self, built_in: Mapping[str, Controller], folder: Path | None = None) -> None:
        self._built_in, self._folder = built_in, folder
        self._stamps: dict[str, tuple[int, int]] = {}
        self._loaded: dict[str, Controller | VectorPolicy] = {}
        self._scanning = asyncio.Lock()
        with on_first_compile(lambda: _log.info("compiling_kernels", note="This takes half a minute, once.")):
            for controller in built_in.values():
                rehearse(controller)
        self._scan(policy_files(folder) if folder else {})

    async def refresh(self) -> None:
        """Takes up what has changed in the folder. Controllers handed out earlier go on working."""
        if self._folder:
            async with self._scanning:
                try:
                    await asyncio.to_thread(lambda folder: self._scan(policy_files(folder)), self._folder)
                except (InputError, OSError) as error:
                    _log.error("policies_unreadable", cause=str(error))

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
                _log.error("policy_refused", cause=str(error))
        self.policies = {**self._built_in, **self._loaded}
        self.controllers = {name: each for name, each in self.policies.items() if not isinstance(each, VectorPolicy)}


def _load(path: Path) -> Controller | VectorPolicy:
    model = Model.load(path)
    if model.manifest.vectors:
        return VectorPolicy(model)
    moment = rehearse(policy := Policy(model)).moment
    if moment is None or (moment.orders["status"] == pb.STATUS_FAILED).any():
        raise InputError(f"{path}: its network fails on what its observer gives it")
    return policy


def rehearse(controller: Controller) -> Exercise:
    """Flies two ticks among entities of every kind, inside an area, which compiles every kernel that it needs."""
    exercise, tick = Exercise("rehearsal"), pb.Tick()
    corners = [pb.Point(geodetic=pb.Geodetic(latitude_deg=north, longitude_deg=east)) for east, north in _AREA]
    exercise.set_teams(
        [pb.Team(name="blue", policy="this")], {"this": controller}, pb.Rules(area=pb.Area(corners=corners))
    )
    cast = itertools.product(pb.Kind.values()[1:], (pb.SIDE_BLUE, pb.SIDE_RED), range(3))
    for number, (kind, side, _) in enumerate(cast):
        position = pb.Geodetic(latitude_deg=number / 50, longitude_deg=number % 7 / 20)
        team = "blue" if (kind, side) == (pb.KIND_AIRCRAFT, pb.SIDE_BLUE) else ""
        tick.entities.add(id=str(number), kind=kind, side=side, team=team, geodetic=position, speed_mps=250)
    for tick.time_s in (0, 1):
        exercise.tick(tick, pb.Orders())
    return exercise
