"""A scenario that lists its entities one by one, for a live exercise. It has no score."""

import math
from collections import Counter
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, model_validator

from redair.sim.errors import unknown
from redair.sim.kernel import Floats, Records
from redair.sim.scenarios.scenario import KM, Party, Scenario
from redair.sim.settings import Settings
from redair.sim.world import Kind, Side


class Placed(Settings):
    id: str = Field(min_length=1, max_length=256)
    kind: Literal["aircraft", "asset", "threat", "base", "fix"] = "aircraft"
    side: Literal["blue", "red", "neutral"] = "neutral"
    team: str = ""
    east_km: float = Field(ge=-5000, le=5000)
    north_km: float = Field(ge=-5000, le=5000)
    altitude_m: float = Field(default=0, ge=-500, le=40_000)
    track_deg: float = Field(default=0, ge=-360, le=360)
    speed_mps: float | None = Field(default=None, ge=50, le=700)
    radius_km: float = Field(default=0, ge=0, le=1000)
    goal: str = ""


class Layout(Scenario):
    name = "layout"

    teams: dict[str, str] = Field(min_length=1)
    """Each team's policy."""
    entities: tuple[Placed, ...] = Field(min_length=1, max_length=10_000)
    duration_s: float = Field(default=3600, gt=0, le=86_400)

    @model_validator(mode="after")
    def _names_match(self) -> Self:
        ids = Counter(each.id for each in self.entities)
        for each in self.entities:
            if ids[each.id] > 1:
                raise ValueError(f"the id {each.id!r} is used twice")
            if each.team and (each.team not in self.teams or each.kind != "aircraft"):
                raise ValueError(
                    f"{each.id}: {unknown('team', each.team, self.teams if each.kind == 'aircraft' else ())}"
                )
            if each.goal and each.goal not in ids:
                raise ValueError(f"{each.id}: {unknown('goal', each.goal, ids)}")
        return self

    @cached_property
    def _by_team(self) -> list[Placed]:
        order = {name: number for number, name in enumerate([*self.teams, ""])}
        return sorted(self.entities, key=lambda each: order[each.team])

    def ids(self) -> list[str]:
        return [each.id for each in self._by_team]

    def parties(self) -> list[Party]:
        sizes, parties, start = Counter(each.team for each in self.entities), [], 0
        for name, policy in self.teams.items():
            parties.append(Party(name, range(start, start := start + sizes[name]), policy))
        return parties

    def limit_s(self, entities: Records) -> Floats:
        return np.full(len(entities), self.duration_s)

    def place(self, entities: Records, rng: np.random.Generator) -> None:
        uids, speeds_mps = (
            {name: uid for uid, name in enumerate(["", *self.ids()])},
            self.draw_speeds(len(entities), rng),
        )
        for slot, each in zip(entities.T, self._by_team, strict=True):
            slot["kind"], slot["side"], slot["goal"] = Kind[each.kind.upper()], Side[each.side.upper()], uids[each.goal]
            slot["east_m"], slot["north_m"], slot["up_m"] = each.east_km * KM, each.north_km * KM, each.altitude_m
            slot["track_rad"], slot["radius_m"] = math.radians(each.track_deg), each.radius_km * KM
            slot["speed_mps"] = (each.speed_mps or speeds_mps[:, 0]) if each.kind == "aircraft" else 0
