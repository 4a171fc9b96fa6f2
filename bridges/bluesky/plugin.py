"""The REDAIR stack commands, and the tick that BlueSky sends each second."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import bluesky as bs
import numpy as np
from bluesky import stack

from redair.bridges.bluesky.steering import steer
from redair.bridges.client import Client, Unavailable
from redair.bridges.link import Link
from redair.proto import redair_pb2 as pb
from redair.proto.limits import DEFAULT_ADDRESS
from redair.sim.errors import InputError
from redair.sim.traffic.wake import category_of

_WAIT_S = 0.5
"""Fast time waits for each answer, but not for a server that has stopped giving them."""
Answer = tuple[bool, str]


@dataclass
class _Flight:
    policy: str
    fix: tuple[float, float]
    command: pb.Command
    """The last one, with its speed filled in."""
    guidance: tuple[bool, bool, float]
    """LNAV, VNAV speed and the bank angle, as they were."""
    due_s: float | None = None


def _fix_id(fix: tuple[float, float]) -> str:
    return f"fix {fix[0]:.4f} {fix[1]:.4f}"


class Plugin:
    """Aircraft that fly one policy are one team, which takes the policy's name."""

    def __init__(self) -> None:
        self._flights: dict[str, _Flight] = {}
        self._episode, self._removes, self._trouble = 0, False, ""
        self._connect(DEFAULT_ADDRESS, "")

        def status() -> Answer:
            """List the aircraft that redair flies."""
            flights = (f"{name}: {each.policy}, {each.command.activity}" for name, each in self._flights.items())
            return True, "\n".join([self._link.trouble or f"redair at {self._client.address}", *flights])

        subcommand = stack.commandgroup(status, name="REDAIR").subcommand
        for name, method, annotations in (
            ("SERVER", self.server, "word,[word]"),
            ("FLY", self.fly, "acid,word,latlon"),
            ("DUE", self.due, "acid,float"),
            ("SET", self.set, "word,float,[acid]"),
            ("RELEASE", self.release, "acid"),
            ("REMOVE", self.remove, "onoff"),
        ):
            subcommand(method, name=name, annotations=annotations)

    def _connect(self, address: str, exercise: str) -> None:
        self._client = Client(address, timeout_s=2)
        self._link = Link(self._client, [], exercise)

    def server(self, address: str, exercise: str = "") -> Answer:
        """Use the server at HOST:PORT, and give the exercise a name."""
        if self._flights:
            return False, "redair: release every aircraft before changing the server"
        self._link.close()
        self._client.close()
        self._connect(address, exercise)
        return self._change(lambda teams: None, f"connected to {address}")

    def fly(self, index: Any, policy: str, latitude: float, longitude: float) -> Answer:
        """Hand an aircraft or a group to a policy, bound for a fix."""
        traffic, policy = bs.traf, policy.lower()

        def add_team(teams: list[pb.Team]) -> None:
            if all(team.name != policy for team in teams):
                teams.append(pb.Team(name=policy, policy=policy))

        answer = self._change(add_team, f"{policy} has {', '.join(self._names(index))}")
        for each in np.atleast_1d(index) if answer[0] else ():
            guidance, old = (
                (traffic.swlnav[each], traffic.swvnavspd[each], traffic.ap.bankdef[each]),
                self._flights.get(traffic.id[each]),
            )
            hold = pb.Command(track_deg=traffic.trk[each], speed_mps=traffic.gs[each])
            self._flights[traffic.id[each]] = _Flight(
                policy, (latitude, longitude), hold, old.guidance if old else guidance
            )
        return answer

    def due(self, index: Any, seconds: float) -> Answer:
        """Make an aircraft due at its fix in so many seconds."""
        for name in self._names(index):
            if name not in self._flights:
                return False, f"redair does not fly {name}; use REDAIR FLY first"
            self._flights[name].due_s = bs.sim.simt + seconds
        return True, ""

    def set(self, preference: str, value: float, index: Any = None) -> Answer:
        """Set a preference, for one aircraft or for all."""
        preference, names = preference.lower(), [] if index is None else self._names(index)
        policies = {self._flights[name].policy for name in names if name in self._flights}

        def edit(teams: list[pb.Team]) -> None:
            having = [team for team in teams if preference in team.preferences and (not names or team.name in policies)]
            if not having:
                raise InputError(f"no policy that flies {', '.join(names) or 'here'} has the preference {preference!r}")
            for team in having:
                for values in [team.aircraft[name].preferences for name in names] or [team.preferences]:
                    values[preference] = value

        self.update()  # The settings in force come with orders.
        return self._change(edit, f"{preference} is {value:g}")

    def release(self, index: Any) -> Answer:
        """Take an aircraft or a group back. It follows its route again, if it was doing so."""
        traffic = bs.traf
        for each in np.atleast_1d(index):
            if flight := self._flights.pop(traffic.id[each], None):
                traffic.swlnav[each], traffic.swvnavspd[each], traffic.ap.bankdef[each] = flight.guidance
        return True, f"redair: released {', '.join(self._names(index))}"

    def remove(self, on: bool) -> Answer:
        """Whether to delete each aircraft as it reaches its fix. Otherwise it flies straight on."""
        self._removes = on
        return True, ""

    def reset(self) -> None:
        self._flights, self._episode = {}, self._episode + 1

    def update(self) -> None:
        indices = {name: index for index, name in enumerate(bs.traf.id)}
        self._flights = {name: flight for name, flight in self._flights.items() if name in indices}
        if not self._flights:
            return
        orders, arrived = self._link.exchange(self._write_tick, _WAIT_S), []
        if bool(self._link.trouble) != bool(self._trouble):
            stack.echo(f"redair: {self._link.trouble or 'the server is back'}")
        self._trouble = self._link.trouble
        for notice in orders.notices if orders else ():
            stack.echo(f"redair: {notice.entity_id}: {notice.message}")
        for command in orders.commands if orders else ():
            if flight := self._flights.get(command.entity_id):
                if command.status == pb.STATUS_ARRIVED != flight.command.status:
                    stack.echo(f"redair: {command.entity_id} is at its fix")
                    arrived.append(indices[command.entity_id])
                command.speed_mps = (command if command.HasField("speed_mps") else flight.command).speed_mps
                flight.command = command
        wanted = [
            (each.command.track_deg, each.command.turn_rate_dps, each.command.speed_mps)
            for each in self._flights.values()
        ]
        steer(np.array([indices[name] for name in self._flights]), *np.transpose(wanted))
        if self._removes and arrived:
            bs.traf.delete(np.sort(arrived))

    def _write_tick(self, tick: pb.Tick) -> None:
        traffic = bs.traf
        tick.time_s, tick.episode = bs.sim.simt, self._episode
        motion = np.stack([traffic.lat, (traffic.lon + 180) % 360 - 180, traffic.alt, traffic.trk, traffic.gs], axis=1)
        for name, kind, (latitude, longitude, altitude, track, speed) in zip(
            traffic.id, traffic.type, motion.tolist(), strict=True
        ):
            position, wake = (
                pb.Geodetic(latitude_deg=latitude, longitude_deg=longitude, altitude_m=altitude),
                category_of(kind),
            )
            entity = tick.entities.add(
                id=name, kind=pb.KIND_AIRCRAFT, geodetic=position, track_deg=track, speed_mps=speed, wake=wake
            )
            if flight := self._flights.get(name):
                entity.team, entity.goal_id = flight.policy, _fix_id(flight.fix)
                if flight.due_s is not None:
                    entity.scheduled_time_s = flight.due_s
        for name, fix in {_fix_id(flight.fix): flight.fix for flight in self._flights.values()}.items():
            tick.entities.add(
                id=name, kind=pb.KIND_FIX, geodetic=pb.Geodetic(latitude_deg=fix[0], longitude_deg=fix[1])
            )

    def _names(self, index: Any) -> list[str]:
        return [bs.traf.id[each] for each in np.atleast_1d(index)]

    def _change(self, edit: Callable[[list[pb.Team]], None], done: str) -> Answer:
        try:
            self._link.change_teams(edit)
        except (InputError, Unavailable) as error:
            return False, f"redair: {error}"
        return True, f"redair: {done}"
