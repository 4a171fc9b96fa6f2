"""A server as a Controller: each row of the World is an exercise."""

from collections.abc import Mapping, Sequence

import numpy as np

from redair.bridges.client import Client
from redair.proto import redair_pb2 as pb
from redair.proto.orders import read_command
from redair.proto.ticks import write_entities
from redair.sim.commands import COMMAND
from redair.sim.controller import MemoryLayout, Profile, Team
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Records
from redair.sim.world import World


class RemoteController:
    """The server holds the memory and the preferences, so the Team gives only its members.

    `ids` names the entities in order of uid, and `teams` is by the number in an entity's `team`.
    `frames` has one for each row: None sends local positions, and a LocalFrame sends geodetic ones.
    """

    profile = Profile("A redair server")
    memory: MemoryLayout = {}  # noqa: RUF012

    def __init__(
        self, client: Client, teams: Mapping[int, pb.Team], ids: Sequence[str], frames: Sequence[LocalFrame | None]
    ) -> None:
        self._ids, self._frames = ["", *ids], frames
        self._uids = {entity_id: uid for uid, entity_id in enumerate(self._ids)}
        self._names = {number: team.name for number, team in teams.items()}
        self.exercises = [client.open(teams.values()) for _ in frames]
        self.notices: dict[str, str] = {}
        """The first message of each code that the server has sent."""

    def command(self, world: World, team: Team) -> Records:
        norths = []
        for row, (exercise, frame) in enumerate(zip(self.exercises, self._frames, strict=True)):
            request = pb.ControlRequest()
            request.tick.time_s, request.tick.episode = world.time_s[row], world.episodes[row]
            norths.append(write_entities(request.tick, world.entities[row], self._ids, self._names, frame))
            exercise.send(request)
        commands, uids = np.zeros(team.members.shape, COMMAND), world.at("uid", team.members).tolist()
        for row, exercise in enumerate(self.exercises):
            orders = exercise.receive().orders
            for command in orders.commands:
                member = uids[row].index(self._uids[command.entity_id])
                commands[row, member] = read_command(command, self._uids, norths[row][team.members[row, member]])
            for notice in orders.notices:
                self.notices.setdefault(notice.code, f"{notice.entity_id}: {notice.message}")
        return commands

    def close(self) -> None:
        for exercise in self.exercises:
            exercise.begin_closing()
        for exercise in self.exercises:
            exercise.close()
