"""One frame of a DIS player: hear, obey, fly, ask the server, and publish."""

import time
from collections import Counter

import numpy as np

from redair.bridges.dis import pdus
from redair.bridges.dis.outsiders import Outsiders
from redair.bridges.dis.publisher import Publisher
from redair.bridges.dis.radio import Radio
from redair.bridges.live import LiveWorld
from redair.proto import redair_pb2 as pb
from redair.sim.geodesy import LocalFrame
from redair.sim.scenarios.traffic import Traffic
from redair.sim.world import Kind

_ENDS, _RESETS = (2, 8), (6,)
"""Reasons for a stop: termination or an abort, and a reset. Any other freezes."""
_MOST_REQUESTS = 64


class Player:
    def __init__(
        self,
        world: LiveWorld,
        radio: Radio,
        sender: pdus.Sender,
        frame: LocalFrame,
        altitude_m: float,
        frozen: bool = False,
    ) -> None:
        self._world, self._radio, self._sender, self._altitude_m = world, radio, sender, altitude_m
        scenario = world.simulator.scenario
        self._publisher = Publisher(sender, scenario.ids(), frame, isinstance(scenario, Traffic))
        self._own = sender.site.to_bytes(2) + sender.application.to_bytes(2)
        self.outsiders, self.frozen, self.stopped = Outsiders(), frozen, False
        self.counts: Counter[str] = Counter(dict.fromkeys(("heard", "sent", "malformed", "no_room"), 0))
        self.causes: Counter[str] = Counter()
        """Of malformed datagrams."""
        self._requests: list[pdus.Request] = []
        self._now_s: float | None = None
        self._climb()

    def _climb(self) -> None:
        heights_m = self._world.simulator.world.entities["up_m"]
        for party in self._world.simulator.scenario.parties():
            heights_m[:, party.slots] = np.where(
                heights_m[:, party.slots] == 0, self._altitude_m, heights_m[:, party.slots]
            )

    def move(self, now_s: float) -> None:
        """`now_s` is on any steady clock."""
        simulator, before_rad = self._world.simulator, self._world.entities()["track_rad"]
        step_s, self._now_s = 0.0 if self._now_s is None or self.frozen else now_s - self._now_s, now_s
        if step_s > 0:
            simulator.advance(step_s)
        entities = self._world.entities()
        turned_rad = np.angle(np.exp(1j * (entities["track_rad"] - before_rad)))
        self._send(self._publisher.due(entities, turned_rad / (step_s or 1), self.frozen, now_s))

    def listen(self, now_s: float, wait_s: float = 0.0) -> pb.Orders | None:
        """Then sends the picture to the server, and gives any orders that have come."""
        for datagram in self._radio.receive():
            try:
                heard = pdus.read_datagram(datagram, self._sender.exercise)
            except pdus.Malformed as fault:
                self.counts["malformed"] += 1
                self.causes[str(fault)] += 1
                continue
            for pdu in heard:
                if isinstance(pdu, pdus.Request):
                    self._accept(pdu, now_s)
                elif pdu.data[12:16] != self._own:
                    self.counts["heard" if self.outsiders.hear(pdu, now_s) else "no_room"] += 1
        for request in [each for each in self._requests if each.at_s <= time.time()]:
            self._requests.remove(request)
            self._obey(request)
        return self._world.ask(lambda tick: self.outsiders.write(tick, now_s), wait_s)

    def leave(self) -> None:
        entities = self._world.entities()
        entities["kind"] = Kind.NONE
        self._send(self._publisher.due(entities, np.zeros(len(entities)), False, self._now_s or 0))

    def _accept(self, request: pdus.Request, now_s: float) -> None:
        if self._sender.is_addressed(request):
            self._requests = [*self._requests[1 - _MOST_REQUESTS :], request]
            self._send([self._sender.acknowledgement(request, now_s)])

    def _obey(self, request: pdus.Request) -> None:
        self.frozen, self.stopped = request.kind == pdus.STOP, self.stopped or request.reason in _ENDS
        if request.reason in _RESETS:
            self._world.simulator.reset(np.arange(1))
            self._climb()

    def _send(self, datagrams: list[bytes]) -> None:
        for datagram in datagrams:
            self._radio.send(datagram)
        self.counts["sent"] += len(datagrams)
