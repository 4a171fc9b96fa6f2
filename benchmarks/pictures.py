"""Ticks that are built beforehand, so that a benchmark times the server and not a simulator."""

from itertools import islice

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import write_entities
from redair.sim.scenarios.catalog import from_table


def episode(
    scenario: str, policy: str, tick_s: float, ticks: int, teams: int = 1, **settings
) -> list[pb.ControlRequest]:
    """The policy's own flight. Each further team has a fight of its own, 1,000 km from the last."""
    episodes = Episodes(from_table({"name": scenario, "tick_s": min(tick_s, 1), **settings}), teams, 0)
    requests, ids = [], episodes.scenario.ids()
    names = [["", *(f"{each}.{team}" if teams > 1 else each for each in ids)] for team in range(teams)]
    frames = episodes.fly(episodes.start(), InProcess(find_controller(policy)).flights(episodes, {}))
    for number, frame in enumerate(islice(frames, ticks)):
        requests.append(pb.ControlRequest(tick=pb.Tick(time_s=number * tick_s)))
        for team, row in enumerate(frame.world.entities.copy()):
            row["east_m"], row["north_m"] = row["east_m"] + 1e6 * (team % 50), row["north_m"] + 1e6 * (team // 50)
            write_entities(requests[-1].tick, row, names[team], {1: team_name(team, teams)})
    return requests


def team_name(team: int, teams: int) -> str:
    return f"blue.{team}" if teams > 1 else "blue"


def opening(policy: str, teams: int = 1) -> pb.ControlRequest:
    return pb.ControlRequest(
        open=pb.Open(teams=[pb.Team(name=team_name(team, teams), policy=policy) for team in range(teams)])
    )
