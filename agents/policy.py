"""A policy file as a Controller."""

from functools import cached_property
from pathlib import Path

import numpy as np

from redair.agents.runtime import Model, RowsApart
from redair.envs.parts import Choice
from redair.envs.pilot import Pilot, PilotSpec
from redair.sim.commands import Status
from redair.sim.controller import MemoryLayout, Profile, Team
from redair.sim.errors import InputError
from redair.sim.kernel import Floats, Records, lean_kernel
from redair.sim.mission import decision_memory, fly_mission
from redair.sim.scene import Scene
from redair.sim.world import World

_NETWORKS = np.dtype([("drawn", "i4"), ("failed", "i4")])


class Policy:
    def __init__(self, model: Model) -> None:
        self.model, self.manifest, where = model, model.manifest, model.where
        if self.manifest.pilot is None:
            raise InputError(f"{where}: it takes observation vectors through the Act call, and flies no aircraft")
        try:
            self.pilot = Pilot(self.manifest.pilot)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        self._period_s = self.manifest.pilot.decision_period_s
        self.profile, self.memory = self.describe(self.manifest.pilot, self.manifest.summary)

    @staticmethod
    def describe(spec: PilotSpec, summary: str) -> tuple[Profile, MemoryLayout]:
        """Of any policy with this pilot."""
        pilot = Pilot(spec)
        profile = pilot.mission.profile(summary, spec.decision_period_s)
        return profile, {**pilot.memory, **decision_memory(profile), "networks": _NETWORKS}

    @classmethod
    def load(cls, path: Path) -> "Policy":
        return cls(Model.load(path))

    @cached_property
    def for_strangers(self) -> "Policy":
        """For rows from several exercises, each of which must replay exactly by itself."""
        return Policy(RowsApart(self.model))

    def command(self, world: World, team: Team) -> Records:
        commands = fly_mission(self.pilot.mission, self._period_s, self._decide, world, team)
        _mark_failures(team.memory["networks"], commands)
        return commands

    def _decide(self, world: World, team: Team, scene: Scene) -> None:
        outputs = self.model.run(self.pilot.observe(world, team, scene))
        output = outputs[0] if len(outputs) == 1 else self._mix(outputs, world, team)
        if output.shape[1] != team.members.shape[1]:
            output = output[:, : team.members.shape[1]].copy()
        _screen(output, team.memory["networks"])
        is_choice = isinstance(self.pilot.actions.space(scene), Choice)
        self.pilot.decide(world, team, scene, output.argmax(-1) if is_choice else output)

    def _mix(self, outputs: list[Floats], world: World, team: Team) -> Floats:
        """The draw is seeded by the episode's number, so a replay draws the same."""
        drawn, weights = team.memory["networks"]["drawn"], [each.weight for each in self.manifest.networks]
        for row in np.flatnonzero(drawn.max(axis=1) == 0):
            rng = np.random.default_rng(int(world.episodes[row]))
            drawn[row] = 1 + rng.choice(len(weights), p=np.divide(weights, sum(weights)))
        drawn[:] = drawn.max(axis=1, keepdims=True)
        chosen: Floats = np.stack(outputs)[drawn[:, 0] - 1, np.arange(len(drawn))]
        return chosen


@lean_kernel
def _screen(output: Floats, networks: Records) -> None:
    """Zeroes any row that holds a NaN or +∞, and marks it failed. A choice's score may be −∞."""
    for row in range(output.shape[0]):
        failed = False
        for member in range(output.shape[1]):
            for index in range(output.shape[2]):
                failed = failed or not output[row, member, index] < np.inf
        for member in range(output.shape[1]):
            networks[row, member].failed = failed
            for index in range(output.shape[2] if failed else 0):
                output[row, member, index] = 0


@lean_kernel
def _mark_failures(networks: Records, commands: Records) -> None:
    for row in range(commands.shape[0]):
        for member in range(commands.shape[1]):
            command = commands[row, member]
            if networks[row, member].failed and command.status != Status.NONE:
                command.status, command.turn_rate_radps = Status.FAILED, 0.0
