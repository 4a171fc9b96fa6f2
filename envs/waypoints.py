"""Section 4-5 of the thesis: choosing a waypoint and a speed, where most choices are illegal most of the time.

The waypoints are the fixes other than the aircraft's own, in the picture's order. It must pick one and keep
to it. Once there, only its own fix is legal.
"""

import numpy as np
from pydantic import Field

from redair.envs.parts import Actions, Choice, Observations, Observer
from redair.sim.controller import MemoryLayout, Team
from redair.sim.kernel import Bools, Floats, Ints
from redair.sim.scene import Scene
from redair.sim.settings import Settings
from redair.sim.traffic.airliner import KNOT, NM
from redair.sim.world import Kind, World

_SPEEDS_MPS = KNOT * np.array([220, 235, 250])
_PASSED_M, _MAP_M = 1.2 * NM, 30 * NM
_NUMBERS = 8


class _Waypoints(Settings):
    waypoints: int = Field(default=4, ge=1, le=16)

    @property
    def _choices(self) -> int:
        return (self.waypoints + 1) * len(_SPEEDS_MPS)

    def memory(self) -> MemoryLayout:
        """Each is 0 at the start, and then a place's number, from 1. The fix comes last."""
        return {"route": np.dtype([("chosen", "i8"), ("passed", "i8")])}

    def _places_m(self, world: World, team: Team, scene: Scene) -> np.ndarray:
        """(rows, members, waypoints + 1) as north + i·east, from the aircraft. The fix stands in for any missing."""
        slots, goals = np.arange(world.entities.shape[1]), np.maximum(scene.goals, 0)[:, :, None]
        others = (world.entities["kind"][:, None] == Kind.FIX.value) & (slots != goals)
        first = np.pad(np.where(others, slots, len(slots)), ((0, 0), (0, 0), (0, self.waypoints + 1)), "maximum")
        first = np.sort(first, axis=2)[:, :, : self.waypoints]
        places = np.concatenate([np.where(first < len(slots), first, goals), goals], axis=2)
        points = world.entities["north_m"] + 1j * world.entities["east_m"]
        own = np.take_along_axis(points, team.members, axis=1)
        return np.asarray(np.take_along_axis(points[:, None], places, axis=2) - own[:, :, None])

    def _legal(self, team: Team) -> Bools:
        """(rows, members, waypoints + 1)."""
        route, numbers = team.memory["route"][:, :, None], np.arange(1, self.waypoints + 2)
        on_the_way = np.where(route["chosen"] > 0, numbers == route["chosen"], numbers <= self.waypoints)
        return np.where(route["passed"] > 0, numbers > self.waypoints, on_the_way)


class RouteObserver(_Waypoints, Observer):
    """Speed, time left, and its own, last and next places from the fix. Then 1 for each legal choice."""

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        route, places_m = team.memory["route"], self._places_m(world, team, scene)

        def place_m(numbers: Ints) -> np.ndarray:
            return np.where(numbers > 0, np.take_along_axis(places_m, numbers[:, :, None] - 1, axis=2)[:, :, 0], 0)

        there = (route["chosen"] > 0) & (route["passed"] == 0) & (np.abs(place_m(route["chosen"])) < _PASSED_M)
        route["passed"][there] = route["chosen"][there]
        points = np.stack([np.zeros(there.shape), place_m(route["passed"]), place_m(route["chosen"])], axis=2)
        points = (points - places_m[:, :, -1:]) / _MAP_M
        left_s = np.nan_to_num(world.at("scheduled_time_s", team.members) - world.time_s[:, None])
        own = np.stack([world.at("speed_mps", team.members) / (15 * KNOT) - 235 / 15, left_s / 200 - 1], axis=2)
        legal = np.repeat(self._legal(team), len(_SPEEDS_MPS), axis=2)
        return np.concatenate([own, points.real, points.imag, legal], axis=2).astype(np.float32)

    def legal(self, view: Observations) -> Bools:
        return view[..., _NUMBERS:] > 0


class RouteChoice(_Waypoints, Actions):
    """Place × 3 + speed, of 220, 235 or 250 kt. An illegal place is taken as the first legal one."""

    def space(self, scene: Scene) -> Choice:
        return Choice(self._choices)

    def decode(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        places, speeds = np.divmod(np.asarray(actions, np.int64), len(_SPEEDS_MPS))
        legal = self._legal(team)
        places = np.where(np.take_along_axis(legal, places[:, :, None], 2)[:, :, 0], places, legal.argmax(axis=2))
        team.memory["route"]["chosen"] = places + 1
        to_place = np.take_along_axis(self._places_m(world, team, scene), places[:, :, None], axis=2)[:, :, 0]
        team.memory["clearance"]["track_rad"] = np.angle(to_place)
        team.memory["clearance"]["speed_mps"] = _SPEEDS_MPS[speeds]
