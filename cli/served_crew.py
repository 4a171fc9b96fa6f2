"""Evaluation's episodes flown by a server, which joins `agents` to `bridges`."""

from collections.abc import Mapping
from typing import Self

import grpc
import numpy as np

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, Flights
from redair.bridges.client import Client
from redair.bridges.remote import RemoteController
from redair.proto import redair_pb2 as pb
from redair.proto.orders import read_policy
from redair.proto.refusal import Refused
from redair.sim.controller import Team
from redair.sim.errors import unknown
from redair.sim.geodesy import LocalFrame


class ServedCrew:
    """Each episode is an exercise with all its teams. Stand-ins for trainees fly in this process.

    `anywhere` sends geodetic positions, with each episode at a random place and rotation on the globe.
    """

    def __init__(self, client: Client, policy: str, anywhere: bool = False) -> None:
        offered = {each.name: each for each in client.policies()}
        if policy not in offered:
            raise Refused(unknown("policy", policy, offered), grpc.StatusCode.NOT_FOUND)
        self._client, self._policy, self._anywhere = client, policy, anywhere
        self.profile = read_policy(offered[policy])
        self.remote: RemoteController | None = None
        """Of the latest run."""
        self.notices: dict[str, str] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._end_run()

    def _end_run(self) -> None:
        if self.remote:
            self.remote.close()
            self.notices = self.remote.notices | self.notices

    def flights(self, episodes: Episodes, preferences: Mapping[str, float]) -> Flights:
        self._end_run()
        parties = episodes.scenario.parties()
        served = {number: party for number, party in enumerate(parties, 1) if party.served}
        teams = {number: pb.Team(name=party.name, policy=party.policy) for number, party in served.items()}
        teams[1] = pb.Team(name=parties[0].name, policy=self._policy, preferences=preferences)
        draws = np.random.default_rng(episodes.seed).uniform(-1, 1, (episodes.count, 3))
        frames = [
            LocalFrame(np.degrees(np.arcsin(up)), 180 * along, np.pi * turn) if self._anywhere else None
            for up, along, turn in draws
        ]
        self.remote = RemoteController(self._client, teams, episodes.scenario.ids(), frames)
        members = np.concatenate([party.members(episodes.count) for party in served.values()], axis=1)
        people = [episodes.flight(each, find_controller(each.policy), {}) for each in parties if not each.served]
        return [(self.remote, Team.fresh(members, [], {})), *people]
