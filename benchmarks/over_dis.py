"""Each policy's score over DIS, and the load of 500 outside entities.

Every party is a player of its own, and an umpire scores what it hears. They exchange real datagrams on loopback,
on a simulated clock. The baselines fly the same starts in the built-in sim.
"""

import socket
import time
from contextlib import closing
from itertools import islice

import numpy as np
from tables import heading, row, run

from redair.agents.catalog import find_controller
from redair.agents.evaluation.catalog import home_scenario, scorer
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.bridges.client import Client
from redair.bridges.dis import pdus
from redair.bridges.dis.outsiders import Outsiders
from redair.bridges.dis.player import Player
from redair.bridges.dis.publisher import Publisher
from redair.bridges.dis.radio import Radio
from redair.bridges.live import LiveWorld, frames
from redair.bridges.spawn import spawned_server
from redair.proto import redair_pb2 as pb
from redair.sim.builtin import BuiltinSimulator
from redair.sim.commands import COMMAND
from redair.sim.geodesy import LocalFrame
from redair.sim.scenarios.catalog import from_table
from redair.sim.world import Kind, Side, empty_entities

FRAME = LocalFrame(52.3, 4.76)
EPISODES = {
    **dict.fromkeys(("defense-maddpg", "defense-hierarchical"), 15),
    **dict.fromkeys(("attack-maddpg", "attack-hierarchical"), 20),
    **{"risk-tunable": 1, "timed-arrival": 20, "sequencing": 10, "sequencing-bicnet": 10, "arrivals": 1},
}


class Network:
    """One episode. The umpire's socket hears every player, and passes each datagram on to the others."""

    def __init__(self, simulator, client, teams):
        self.umpire, self.heard, self.players = Radio("127.0.0.1:0", "127.0.0.1:9"), Outsiders(), []
        self.relay = socket.socket(type=socket.SOCK_DGRAM)
        for number, team in enumerate(teams, 1):
            radio, world = (
                Radio("127.0.0.1:0", self.umpire.address),
                LiveWorld(simulator.rows(np.arange(1)), client, [team], "", FRAME),
            )
            self.players.append((Player(world, radio, pdus.Sender(7, 1, 1, number), FRAME, 6000), radio, world))

    def frame(self, now_s, entities, asks):
        """Writes what the umpire hears into `entities`."""
        for player, _, _ in self.players:
            player.move(now_s)
        for datagram in self.umpire.receive():
            (state,) = pdus.read_datagram(datagram, 1)
            self.heard.hear(state, now_s)
            for _, radio, _ in self.players if len(self.players) > 1 else ():
                self.relay.sendto(datagram, ("127.0.0.1", int(radio.address.split(":")[1])))
        for player, _, _ in self.players if asks else ():
            player.listen(now_s, wait_s=60)
        self.heard.write(tick := pb.Tick(), now_s)
        unheard = entities["kind"] == Kind.AIRCRAFT
        for each in tick.entities:
            slot, place = int(each.id.split()[0].split(":")[2]) - 1, each.geodetic
            east_m, north_m, north_rad = FRAME.to_local(place.latitude_deg, place.longitude_deg)
            entities[["east_m", "north_m", "track_rad", "speed_mps"]][slot] = (
                east_m,
                north_m,
                np.radians(each.track_deg) + north_rad,
                each.speed_mps,
            )
            unheard[slot] = False
        for axis, part in ("east_m", np.sin), ("north_m", np.cos):  # One that has landed says only that it is gone.
            entities[axis] += unheard * entities["speed_mps"] * part(entities["track_rad"])

    def close(self):
        for _, radio, world in self.players:
            radio.close(), world.link.close()
        self.umpire.close(), self.relay.close()


class OverDis:
    """A crew that gives no commands itself, and the simulator that has players fly the run that it asked for."""

    def __init__(self, client, policy):
        self.client, self.policy, self.profile, self.memory = client, policy, find_controller(policy).profile, {}
        self.asked, self.networks = None, []

    def flights(self, episodes, preferences):
        first, *others = episodes.scenario.parties()
        self.asked = [
            pb.Team(name=first.name, policy=self.policy, preferences=preferences),
            *(pb.Team(name=each.name, policy=each.policy) for each in others),
        ]
        return [episodes.flight(first, self, {})]

    def command(self, world, team):
        return np.zeros(team.members.shape, COMMAND)

    def close(self):
        while self.networks:
            self.networks.pop().close()

    def simulator(self, scenario, worlds, rng):
        crew = self

        class Heard(BuiltinSimulator):
            networks = None

            def _move(self, step_s):
                now_s = float(self.world.time_s[0])
                if self.networks is None:
                    crew.close()
                    start = BuiltinSimulator.__new__(BuiltinSimulator)
                    vars(start).update(vars(self))
                    crew.networks += [
                        Network(start.rows(np.array([each])), crew.client, crew.asked)
                        for each in range(worlds)
                        if crew.asked
                    ]
                    self.networks, crew.asked = list(crew.networks), None
                    for network, entities in zip(self.networks, self.world.entities, strict=False):
                        network.frame(now_s, entities.copy(), True)
                if not self.networks:
                    super()._move(step_s)
                for network, entities in zip(self.networks, self.world.entities, strict=False):
                    network.frame(now_s + step_s, entities, round(now_s + step_s) % round(scenario.tick_s) == 0)

        return Heard(scenario, worlds, rng)


def scores():
    heading("Policy", "Episodes", "Built-in sim", "Over DIS")
    with spawned_server() as address, Client(address, 60) as client:
        for policy, count in EPISODES.items():
            controller = find_controller(policy)
            scenario = (
                from_table({"name": "risk_aware_attack"})
                if policy == "risk-tunable"
                else home_scenario(policy, controller)
            )
            guarded = {"guard": 1.0} if controller.profile.separation_m else {}
            with closing(OverDis(client, policy)) as crew:
                judge = scorer(Episodes(scenario, count, 0, make_simulator=crew.simulator))
                here, there = judge.score(InProcess(controller), guarded), judge.score(crew, guarded)
            row(
                f"`{policy}`",
                count,
                *(f"{each.headline}, {each.figures.get('losses', 0)} losses" for each in (here, there)),
            )


def load(outsiders=500, rate_hz=5, seconds=20):
    entities, rng = empty_entities(outsiders), np.random.default_rng(0)
    entities["kind"], entities["side"], entities["speed_mps"], entities["up_m"] = Kind.AIRCRAFT, Side.RED, 250, 6000
    entities["east_m"], entities["north_m"] = rng.uniform(-2e5, 2e5, (2, outsiders))
    others, bursts = Publisher(pdus.Sender(7, 1, 2, 2), [f"E{each}" for each in range(outsiders)], FRAME, False), []
    for step in range(rate_hz * seconds):
        entities["north_m"] += 250 / rate_hz
        bursts.append(others.due(entities, np.zeros(outsiders), False, 5.0 * step))
    with spawned_server() as address, Client(address) as client, closing(Radio("127.0.0.1:0", "127.0.0.1:9")) as radio:
        simulator, sender = (
            BuiltinSimulator(from_table({"name": "coordinated_defense"}), 1, rng),
            Radio("127.0.0.1:0", radio.address),
        )
        world = LiveWorld(simulator, client, [pb.Team(name="defenders", policy="defense-hierarchical")], "", FRAME)
        player, answered, start_s = (
            Player(world, radio, pdus.Sender(7, 1, 1, 1), FRAME, 6000),
            0,
            (time.process_time(), time.monotonic()),
        )
        for number, now_s in enumerate(islice(frames(20), 20 * seconds)):
            for datagram in bursts[number // 4][number % 4 :: 4]:
                sender.send(datagram)
            player.move(now_s)
            answered += player.listen(now_s) is not None
        share = (time.process_time() - start_s[0]) / (time.monotonic() - start_s[1])
        world.link.close()
    print(f"Heard {player.counts['heard']:,} of {sum(map(len, bursts)):,} PDUs")
    print(f"{answered} ticks answered, on {share:.0%} of a core")


if __name__ == "__main__":
    run({"scores": scores, "load": load})
