"""A policy file as a Controller."""

from pathlib import Path

import numpy as np

from redair.agents.runtime import Model
from redair.envs.parts import Choice
from redair.envs.pilot import Pilot
from redair.sim.commands import Status
from redair.sim.controller import MemoryLayout, Team
from redair.sim.errors import InputError
from redair.sim.kernel import Bools, Floats, Ints, Records, kernel
from redair.sim.scene import Scene
from redair.sim.world import World

_DECISION = np.dtype([("due_s", "f8"), ("cue", "i8"), ("network", "i4"), ("failed", "i4")], align=True)


class Policy:
    """Decides at its own period, and at once when the cast or a preference changes."""

    def __init__(self, model: Model) -> None:
        self._model, self.manifest, where = model, model.manifest, model.where
        if self.manifest.pilot is None:
            raise InputError(f"{where}: it takes observation vectors through the Act call, and flies no aircraft")
        try:
            self.pilot = Pilot(self.manifest.pilot)
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
        self._period_s = self.manifest.pilot.decision_period_s
        self.profile = self.pilot.mission.profile(self.manifest.summary, self._period_s)
        self.memory: MemoryLayout = {
            **self.pilot.memory,
            "decision": _DECISION,
            "preferred": np.dtype((np.float64, (len(self.profile.preferences),))),
        }

    @classmethod
    def load(cls, path: Path) -> "Policy":
        return cls(Model.load(path))

    def command(self, world: World, team: Team) -> Records:
        scene, decisions = self.pilot.mission.survey(world, team), team.memory["decision"]
        due = np.empty(len(decisions), bool)
        count = _schedule(
            world.time_s, scene.cue, team.preferences, team.memory["preferred"], self._period_s, decisions, due
        )
        if count == len(due):
            self._decide(world, team, scene)
        elif count:
            rows = np.flatnonzero(due)
            part = team.rows(rows)
            self._decide(world.rows(rows), part, scene.rows(rows))
            team.remember(rows, part)
        commands = self.pilot.mission.steer(world, team)
        _mark_failures(decisions, commands)
        return commands

    def _decide(self, world: World, team: Team, scene: Scene) -> None:
        outputs = self._model.run(self.pilot.observe(world, team, scene))
        output = outputs[0] if len(outputs) == 1 else self._mix(outputs, world, team)
        output = np.ascontiguousarray(output[:, : team.members.shape[1]])
        _screen(output, team.memory["decision"])
        is_choice = isinstance(self.pilot.actions.space(scene), Choice)
        self.pilot.decide(world, team, scene, output.argmax(axis=-1) if is_choice else output)

    def _mix(self, outputs: list[Floats], world: World, team: Team) -> Floats:
        """The draw is seeded by the episode's number, so a replay draws the same."""
        drawn, weights = team.memory["decision"]["network"], [each.weight for each in self.manifest.networks]
        for row in np.flatnonzero(drawn.max(axis=1) == 0):
            rng = np.random.default_rng(int(world.episodes[row]))
            drawn[row] = 1 + rng.choice(len(weights), p=np.divide(weights, sum(weights)))
        drawn[:] = drawn.max(axis=1, keepdims=True)
        chosen: Floats = np.stack(outputs)[drawn[:, 0] - 1, np.arange(len(drawn))]
        return chosen


@kernel
def _schedule(
    time_s: Floats, cue: Ints, preferences: Floats, preferred: Floats, period_s: float, decisions: Records, due: Bools
) -> int:
    """Marks the rows that must decide now, books their next decision, and returns how many there are."""
    count = 0
    for row in range(len(due)):
        late_s = time_s[row] - decisions[row, 0].due_s
        changed = decisions[row, 0].cue != cue[row]
        for member in range(preferences.shape[1]):
            for index in range(preferences.shape[2]):
                changed = changed or preferences[row, member, index] != preferred[row, member, index]
                preferred[row, member, index] = preferences[row, member, index]
        due[row] = changed or late_s >= -1e-6
        if due[row]:
            count += 1
            # Ticks that do not divide the period still give one decision a period on average.
            start_s = time_s[row] if changed or late_s >= period_s else time_s[row] - late_s
            for member in range(decisions.shape[1]):
                decisions[row, member].due_s, decisions[row, member].cue = start_s + period_s, cue[row]
    return count


@kernel
def _screen(output: Floats, decisions: Records) -> None:
    """Zeroes any row that holds a NaN or +∞, and marks it failed. A choice's score may be −∞."""
    for row in range(output.shape[0]):
        failed = False
        for member in range(output.shape[1]):
            for index in range(output.shape[2]):
                failed = failed or not output[row, member, index] < np.inf
        for member in range(output.shape[1]):
            decisions[row, member].failed = failed
            for index in range(output.shape[2] if failed else 0):
                output[row, member, index] = 0


@kernel
def _mark_failures(decisions: Records, commands: Records) -> None:
    for row in range(commands.shape[0]):
        for member in range(commands.shape[1]):
            command = commands[row, member]
            if decisions[row, member].failed and command.status != Status.NONE:
                command.status, command.turn_rate_radps = Status.FAILED, 0.0
