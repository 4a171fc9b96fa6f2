"""One world of the built-in sim as a real-time simulator, which never waits for the server."""

import time
from collections.abc import Callable, Collection, Iterator

import numpy as np

from redair.bridges.client import Client
from redair.bridges.link import Link
from redair.proto import redair_pb2 as pb
from redair.proto.orders import read_command
from redair.proto.ticks import write_entities
from redair.sim.builtin import BuiltinSimulator
from redair.sim.commands import COMMAND
from redair.sim.errors import InputError, unknown
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Floats, Records
from redair.sim.world import Kind


def frames(rate_hz: float) -> Iterator[float]:
    """The monotonic clock, at this rate. A late frame is not made up for."""
    due_s = time.monotonic()
    while True:
        time.sleep(max(due_s - time.monotonic(), 0))
        yield (now_s := time.monotonic())
        due_s = max(due_s + 1 / rate_hz, now_s)


class LiveWorld:
    """Flies the parties named in `teams`. The scenario's other aircraft are someone else's, and are left out."""

    def __init__(
        self,
        simulator: BuiltinSimulator,
        client: Client,
        teams: Collection[pb.Team],
        name: str,
        frame: LocalFrame | None,
    ) -> None:
        parties = {party.name: (number, party) for number, party in enumerate(simulator.scenario.parties(), 1)}
        for team in teams:
            if team.name not in parties:
                raise InputError(unknown("party", team.name, parties))
        self.simulator, self.link, self._frame = simulator, Link(client, teams, name), frame
        self._names = {parties[team.name][0]: team.name for team in teams}
        self._absent = [slot for number, party in parties.values() if number not in self._names for slot in party.slots]
        self._ids = ["", *simulator.scenario.ids()]
        self._uids = {entity_id: uid for uid, entity_id in enumerate(self._ids)}
        self._norths: Floats = np.zeros(len(self._ids))

    def entities(self) -> Records:
        entities: Records = self.simulator.world.entities[0].copy()
        entities["kind"][self._absent] = Kind.NONE
        return entities

    def ask(self, add_others: Callable[[pb.Tick], None] = lambda tick: None, wait_s: float = 0.0) -> pb.Orders | None:
        """Applies any orders that have come, and gives them."""

        def write_tick(tick: pb.Tick) -> None:
            tick.time_s, tick.episode = self.simulator.world.time_s[0], self.simulator.world.episodes[0]
            self._norths = write_entities(tick, self.entities(), self._ids, self._names, self._frame)
            add_others(tick)

        orders = self.link.exchange(write_tick, wait_s)
        if orders and orders.commands and orders.time_s <= self.simulator.world.time_s[0]:
            slots = [self._uids[command.entity_id] - 1 for command in orders.commands]
            commands = [
                read_command(each, self._uids, north)
                for each, north in zip(orders.commands, self._norths[slots], strict=True)
            ]
            self.simulator.command(np.array([slots]), np.array([commands], COMMAND))
        return orders
