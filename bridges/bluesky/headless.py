"""A scenario's episodes, all flown side by side in one BlueSky with no window and no open port."""

import io
import math
from collections import Counter
from contextlib import redirect_stdout
from functools import cache

import bluesky as bs
import numpy as np
from bluesky.core import simtime
from bluesky.tools.aero import vtas2cas

from redair.bridges.bluesky.steering import steer
from redair.sim.builtin import BuiltinSimulator
from redair.sim.errors import InputError
from redair.sim.geodesy import LocalFrame
from redair.sim.kernel import Ints
from redair.sim.scenarios.scenario import Scenario
from redair.sim.scenarios.traffic import FIXES, Traffic
from redair.sim.storage import data_folder
from redair.sim.traffic.airliner import KNOT
from redair.sim.world import Kind

_TYPE, _LOWEST_M, _LEVELS, _LEVEL_M = "B738", 2500.0, 8, 350.0
_LONGITUDES = 36
"""Episodes are kept apart by longitude, and then by level."""
_STEP_S = 0.25


@cache
def start_bluesky() -> None:
    """Once a process. The first time on a machine, it also caches its navigation data."""
    folder = data_folder() / "bluesky"
    folder.mkdir(parents=True, exist_ok=True)
    with redirect_stdout(io.StringIO()):
        bs.init(mode="sim", detached=True, workdir=folder)


class BlueSkySimulator(BuiltinSimulator):
    """The scenario's starts and script, with BlueSky's aircraft, wind and separation check.

    BlueSky exists once in a process, so the simulator that last began to fly has it.
    `wind` is the bearing that it blows from, and knots.
    """

    def __init__(
        self, scenario: Scenario, worlds: int, rng: np.random.Generator, wind: tuple[float, float] = (0, 0)
    ) -> None:
        if not isinstance(scenario, Traffic):
            raise InputError(f"BlueSky flies the air-traffic scenarios; fly {scenario.name} in jsbsim")
        if worlds > _LONGITUDES * _LEVELS:
            raise InputError(f"{worlds} episodes; BlueSky flies {_LONGITUDES * _LEVELS} at most")
        super().__init__(scenario, worlds, rng)
        self._wind, self._separation_nm = wind, scenario.separation_nm
        self._flying = np.zeros(self.world.entities.shape, bool)
        self._held_mps = self.world.entities["speed_mps"].copy()
        self._begun = False

    def losses(self) -> Ints:
        """(rows,): pairs that lost separation, by BlueSky's own check."""
        rows = Counter(int(min(pair).split("N")[0][1:]) for pair in set(bs.traf.cd.lospairs_all))
        return np.array([rows[row] for row in range(len(self._flying))])

    def _begin(self) -> None:
        start_bluesky()
        bs.traf.reset()
        bs.traf.cd.setmethod("ON")
        bs.traf.cd.setrpz(self._separation_nm)
        if self._wind[1]:
            bs.traf.wind.addpoint(*FIXES["AMS"], self._wind[0], self._wind[1] * KNOT)
        bs.sim.op()
        self._begun = True

    def _frames(self, rows: Ints) -> LocalFrame:
        latitude_deg, longitude_deg = FIXES["AMS"]
        return LocalFrame(latitude_deg, (longitude_deg + 180 + rows * (360 / _LONGITUDES)) % 360 - 180)

    def _create(self, rows: Ints, slots: Ints) -> None:
        aircraft, heights_m = self.world.entities[rows, slots], _LOWEST_M + _LEVEL_M * (rows // _LONGITUDES)
        latitudes, longitudes, norths = self._frames(rows).to_geodetic(aircraft["east_m"], aircraft["north_m"])
        air = aircraft["speed_mps"] * np.exp(1j * (aircraft["track_rad"] - norths))
        air += self._wind[1] * KNOT * np.exp(1j * math.radians(self._wind[0]))
        names = [f"R{row}N{slot}" for row, slot in zip(rows, slots, strict=True)]
        headings, airspeeds = np.degrees(np.angle(air)) % 360, vtas2cas(np.abs(air), heights_m)
        bs.traf.cre(names, _TYPE, latitudes, longitudes, headings, heights_m, airspeeds)

    def _places(self) -> tuple[Ints, Ints]:
        """The row and slot of each of BlueSky's aircraft, whose indices shift when one is deleted."""
        rows, slots = np.array([name[1:].split("N") for name in bs.traf.id], int).reshape(-1, 2).T
        return rows, slots

    def _move(self, step_s: float) -> None:
        if not self._begun:
            self._begin()
        entities, flying = self.world.entities, self.world.entities["kind"] == Kind.AIRCRAFT
        if (flying != self._flying).any():
            if len(gone := np.flatnonzero(~flying[self._places()])):
                bs.traf.delete(gone)
            if (flying & ~self._flying).any():
                self._create(*np.nonzero(flying & ~self._flying))
            self._flying, self._at = flying, self._places()
        if not flying.any():
            return
        traffic, frames, wanted = bs.traf, self._frames(self._at[0]), self._airframes[self._at]
        speeds_mps = np.where(wanted["wanted_speed_mps"] > 0, wanted["wanted_speed_mps"], self._held_mps[self._at])
        self._held_mps[self._at], norths = speeds_mps, frames.to_local(traffic.lat, traffic.lon)[2]
        # One that has just entered has had no command yet.
        tracks = np.where(wanted["allowed_rate_radps"] > 0, wanted["wanted_track_rad"], entities["track_rad"][self._at])
        steer(
            np.arange(traffic.ntraf), np.degrees(tracks - norths), np.degrees(wanted["allowed_rate_radps"]), speeds_mps
        )
        steps = math.ceil(step_s / _STEP_S)
        if step_s / steps != bs.sim.simdt:
            simtime.setdt(step_s / steps)
        for _ in range(steps):
            bs.sim.step()
        east_m, north_m, norths = frames.to_local(traffic.lat, traffic.lon)
        entities["east_m"][self._at], entities["north_m"][self._at] = east_m, north_m
        entities["track_rad"][self._at], entities["speed_mps"][self._at] = np.radians(traffic.trk) + norths, traffic.gs
