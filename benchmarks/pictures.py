"""Ticks that are built beforehand, so that a benchmark times the server and not a simulator."""

import math
from itertools import islice

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import write_entities
from redair.sim.geodesy import LocalFrame
from redair.sim.scenarios.catalog import from_table
from redair.sim.simulator import steps_s


def episode(
    scenario: str, policy: str, tick_s: float, ticks: int, teams: int = 1, apart_m=1e6, geodetic=False, **settings
) -> list[pb.ControlRequest]:
    """The policy's own flight. Each further team has a fight of its own, `apart_m` from the last."""
    episodes = Episodes(from_table({"name": scenario, "tick_s": tick_s, **settings}), teams, 0)
    requests, ids, frame = [], episodes.scenario.ids(), LocalFrame(52, 4) if geodetic else None
    names = [["", *(f"{each}.{team}" if teams > 1 else each for each in ids)] for team in range(teams)]
    frames = episodes.fly(episodes.start(), InProcess(find_controller(policy)).flights(episodes, {}))
    across, steps = math.isqrt(teams), len(steps_s(tick_s))
    for number, shown in enumerate(islice(frames, 0, ticks * steps, steps)):
        requests.append(pb.ControlRequest(tick=pb.Tick(time_s=number * tick_s)))
        for team, row in enumerate(shown.world.entities.copy()):
            row["east_m"] += apart_m * (team % across)
            row["north_m"] += apart_m * (team // across)
            write_entities(requests[-1].tick, row, names[team], {1: team_name(team, teams)}, frame)
    return requests


def team_name(team: int, teams: int) -> str:
    return f"blue.{team}" if teams > 1 else "blue"


def opening(policy: str, teams: int = 1, **preferences: float) -> pb.ControlRequest:
    return pb.ControlRequest(
        open=pb.Open(
            teams=[
                pb.Team(name=team_name(team, teams), policy=policy, preferences=preferences) for team in range(teams)
            ]
        )
    )
