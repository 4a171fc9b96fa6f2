"""Each shipped policy over two simulated hours: its last ten minutes, beside ten early ones."""

import numpy as np
from tables import SEED, heading, row

from redair.agents.catalog import SHIPPED, find_controller, policy_files
from redair.agents.evaluation.catalog import home_scenario
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.sim.commands import Status
from redair.sim.kernel import Floats
from redair.sim.scenarios.traffic import Traffic
from redair.sim.scene import contact
from redair.sim.world import Kind

HOURS, EPISODES = 2, 20


def range_km(world, members, commands) -> Floats:
    """From each commanded aircraft to its target or, with none, to the middle of the map."""
    ranges_m = contact(world, members, commands["target"], Kind.AIRCRAFT).range_m
    ranges_m = np.where(
        np.isinf(ranges_m), np.hypot(world.at("east_m", members), world.at("north_m", members)), ranges_m
    )
    return ranges_m[(commands["status"] > 0) & (world.at("team", members) > 0)] / 1000


if __name__ == "__main__":
    heading(
        "Policy", "Mean km from its target, minutes 20 to 30", "In the last ten", "Farthest then", "Failed commands"
    )
    for name in policy_files(SHIPPED):
        controller = find_controller(name)
        episodes = Episodes(home_scenario(name, controller), EPISODES, SEED)
        simulator, flights, scenario, ranges, failed = (
            episodes.start(),
            InProcess(controller).flights(episodes, {}),
            episodes.scenario,
            [],
            0,
        )
        for _ in range(round(HOURS * 3600 / scenario.tick_s)):
            for flier, team in reversed(flights):
                simulator.command(team.members, commands := flier.command(simulator.show(), team))
            failed += int(
                (commands["status"] == Status.FAILED.value).sum() + (~np.isfinite(commands["track_rad"])).sum()
            )
            ranges.append(range_km(simulator.world, team.members, commands))
            simulator.advance(scenario.tick_s)
            if isinstance(scenario, Traffic) and len(
                done := np.flatnonzero(scenario.finished(simulator.world, team.members).all(axis=1))
            ):
                clock_s = simulator.world.time_s[done]  # New airliners come, on the same clock.
                simulator.reset(done)
                team.forget(done)
                simulator.world.time_s[done] = clock_s
                simulator.world.entities["scheduled_time_s"][done] += clock_s[:, None]
        early, late = (
            np.concatenate(ranges[len(ranges) * first // 12 : len(ranges) * (first + 1) // 12]) for first in (2, 11)
        )
        row(f"`{name}`", f"{early.mean():.1f}", f"{late.mean():.1f}", f"{late.max():.0f}", failed)
