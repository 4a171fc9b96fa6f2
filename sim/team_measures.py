"""The measures of a contested raid and of a team's strike, as functions of tracks."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from redair.sim.kernel import Floats, Ints, Records, distance, kernel
from redair.sim.measures import exposure_rates
from redair.sim.scenarios.contested import ContestedDefense
from redair.sim.scenarios.strike import TeamStrike
from redair.sim.simulator import Frame


def raids(frames: Iterable[Frame], scenario: ContestedDefense) -> tuple[Ints, Ints]:
    """(rows,) leaks and intercepts. Each is a raider that was sent home, from inside an asset's circle or not."""
    frames, slots = iter(frames), slice(scenario.aircraft, scenario.aircraft + scenario.targets)
    live = next(frames).world.entities["team"][:, slots] != 0
    leaks, sent = np.zeros((2, len(live)), int)
    for frame in frames:
        before, live = live, frame.world.entities["team"][:, slots] != 0
        if (now := before & ~live).any():
            sent += now.sum(axis=1)
            leaks += (now & (scenario.to_leak_m(frame.world) <= 0)).sum(axis=1)
    return leaks, sent - leaks


@dataclass(frozen=True)
class Visits:
    """(rows, aircraft, targets): an aircraft's time and exposure when it first reached a target, or NaN."""

    time_s: Floats
    exposure: Floats
    whole_exposure: Floats
    """(rows, aircraft): until the frames ended."""


def visits(frames: Iterable[Frame], scenario: TeamStrike) -> Iterable[Visits]:
    """Yields the one Visits, updated, after each frame, so that the caller can stop once it has enough."""
    seen = None
    for frame in frames:
        world = frame.world
        if seen is None:
            shape = len(world.time_s), scenario.aircraft, scenario.targets
            seen, to_go_m = Visits(np.full(shape, np.nan), np.full(shape, np.nan), np.zeros(shape[:2])), np.ones(shape)
        rates = exposure_rates(world, scenario.aircraft)
        seen.whole_exposure[:] += rates * frame.elapsed_s
        _visit(
            world.entities,
            world.time_s,
            frame.elapsed_s,
            rates,
            seen.whole_exposure,
            to_go_m,
            seen.time_s,
            seen.exposure,
        )
        yield seen


@kernel
def _visit(
    entities: Records,
    now_s: Floats,
    step_s: float,
    rates: Floats,
    so_far: Floats,
    to_go_m: Floats,
    time_s: Floats,
    exposure: Floats,
) -> None:
    for row in range(time_s.shape[0]):
        for slot in range(time_s.shape[1]):
            for column in range(time_s.shape[2]):
                target, before_m = entities[row, time_s.shape[1] + column], to_go_m[row, slot, column]
                after_m = to_go_m[row, slot, column] = distance(entities[row, slot], target) - target.radius_m
                if after_m <= 0 and np.isnan(time_s[row, slot, column]):
                    inside_s = step_s * after_m / (after_m - before_m)
                    time_s[row, slot, column] = now_s[row] - inside_s
                    exposure[row, slot, column] = so_far[row, slot] - rates[row, slot] * inside_s
