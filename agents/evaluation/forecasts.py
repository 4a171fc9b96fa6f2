"""Simulated raids with their true aims and outcomes, and the world model's score on them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from redair.agents.catalog import find_controller
from redair.agents.evaluation.scores import Score, tabulate
from redair.agents.world_model import HORIZON_S, WorldModel
from redair.envs.parts import Observations
from redair.envs.raiding import observe_raid
from redair.sim.builtin import BuiltinSimulator
from redair.sim.controller import Team
from redair.sim.kernel import Bools, Floats, Ints
from redair.sim.scenarios.contested import ContestedDefense
from redair.sim.scene import contact
from redair.sim.seeds import Purpose, generator

CURVING = "curving"
"""raider-tree, each raider flying its own random angle off its course, which fades as it nears its asset."""
SEEN, UNSEEN = ("raider-tree", "feint-tree", CURVING, "raider-league"), ("pincer-tree",)
DEFENDERS = ("defense-league", "defense-rematching", "defense-hierarchical", "defense-trainee")
_TICK_S, _TICKS, _TICKS_A_SAMPLE = 2.0, 240, 8
_COLUMNS = {
    "aim_accuracy": ("aim right", ".1%"),
    "nearest_bearing_accuracy": ("nearest bearing", ".1%"),
    "aim_calibration_error": ("its calibration error", ".3f"),
    "holds_calibration_error": ("holds: calibration error", ".3f"),
    "holds_brier": ("Brier score", ".3f"),
    "base_rate_brier": ("of the base rate", ".3f"),
}


@dataclass(frozen=True)
class Raids:
    observations: Observations
    aims: Ints
    """(samples, raiders): the asset that it is bound for as its run ends, or -1 if it is not on one that ends."""
    holds: Bools
    """(samples,): nothing leaks within the horizon."""


def fly_raids(raiders: str, defenders: str, sizes: tuple[int, int], worlds: int, rng: np.random.Generator) -> Raids:
    """Goals are dealt at random, and so are the difficulty and a simulated trainee's flaws."""
    scenario = ContestedDefense(aircraft=sizes[0], targets=sizes[1], speed_mps=(230, 270), lag_s=(0, 1))
    simulator, flights = BuiltinSimulator(scenario, worlds, rng), []
    for party, controller in zip(
        scenario.parties(),
        map(find_controller, (defenders, "raider-tree" if raiders == CURVING else raiders)),
        strict=True,
    ):
        flights.append(
            (controller, team := Team.fresh(party.members(worlds), controller.profile.settle({}), controller.memory))
        )
        for index, each in enumerate(controller.profile.preferences):
            if most := {"difficulty": 1, "delay_s": 20, "mistakes": 0.4}.get(each.name):
                team.preferences[:, :, index] = most * rng.random((worlds, 1))
    world, members = simulator.world, team.members
    assets, own = members + sizes[1], world.entities[:, sizes[0] : sum(sizes)]
    own["goal"] = sum(sizes) + 1 + rng.integers(sizes[1], size=members.shape)
    observations, ends, leaks = [], np.full((_TICKS, *members.shape), -1), np.zeros((_TICKS, worlds), bool)
    live = np.zeros(ends.shape, bool)
    offsets_rad, fades_m = (
        rng.uniform(-1.2, 1.2, members.shape) * (raiders == CURVING),
        rng.uniform(15e3, 60e3, members.shape),
    )
    for tick in range(_TICKS):
        live[tick] = own["team"] != 0
        if tick % _TICKS_A_SAMPLE == 0:
            observations.append(observe_raid(world.entities, members, assets))
        for controller, team in flights:
            commands = controller.command(world, team)
            if team.members is members:
                commands["track_rad"] += offsets_rad * np.minimum(
                    contact(world, members, own["goal"]).range_m / fades_m, 1
                )
            simulator.command(team.members, commands)
        simulator.advance(_TICK_S)
        ended = live[tick] & (own["team"] == 0)
        ends[tick] = np.where(ended, np.maximum(commands["target"] - sum(sizes) - 1, -1), -1)
        leaks[tick] = (ended & (scenario.to_leak_m(world) <= 0)).any(axis=1)
    for tick in reversed(range(_TICKS - 1)):
        ends[tick] = np.where(live[tick] & live[tick + 1], ends[tick + 1], ends[tick])
    ahead = round(HORIZON_S / _TICK_S)
    ticks = range(0, _TICKS - ahead, _TICKS_A_SAMPLE)
    seen, holds = (
        np.concatenate(observations[: len(ticks)]),
        np.concatenate([~leaks[tick : tick + ahead].any(axis=0) for tick in ticks]),
    )
    under_way = seen[..., 0].any(axis=(1, 2))
    return Raids(seen[under_way], np.concatenate(ends[ticks])[under_way], holds[under_way])


def calibration_error(chances: Floats, happened: Bools) -> float:
    """Expected calibration error, over ten equal bins."""
    return float(np.abs(np.bincount(np.minimum(chances * 10, 9).astype(int), chances - happened)).sum() / len(chances))


def _figures(model: WorldModel, flown: Sequence[Raids]) -> dict[str, float]:
    observations, aims, holds = (
        np.concatenate([getattr(each, name) for each in flown]) for name in ("observations", "aims", "holds")
    )
    (chances, holding), known = model.predict(observations), aims >= 0
    right = (chances.argmax(axis=-1) == aims)[known]
    return {
        "aim_accuracy": float(right.mean()),
        "nearest_bearing_accuracy": float((observations[..., 3].argmax(axis=-1) == aims)[known].mean()),
        "aim_calibration_error": calibration_error(chances.max(axis=-1)[known], right),
        "holds_calibration_error": calibration_error(holding, holds),
        "holds_brier": float(np.mean((holding - holds) ** 2)),
        "base_rate_brier": float(holds.var()),
    }


def score_world_model(model: WorldModel, episodes: int, seed: int, unseen: Sequence[str] = UNSEEN) -> Score:
    """Four raiders against three of each kind of defender, on episodes that training never draws."""
    rng, worlds = generator(Purpose.EVALUATION, seed), -(-episodes // len(DEFENDERS))
    flown = {
        raiders: [fly_raids(raiders, each, (3, 4), worlds, rng) for each in DEFENDERS] for raiders in (*SEEN, *unseen)
    }
    groups: Mapping[str, Sequence[str]] = {"seen": SEEN, "unseen": unseen, **{name: [name] for name in flown}}
    rows: dict[str, Any] = {
        name: _figures(model, [each for one in names for each in flown[one]]) for name, names in groups.items()
    }
    headline = f"on unseen opponents, {rows['unseen']['aim_accuracy']:.1%} of aims right"
    return Score(rows["unseen"]["aim_accuracy"], headline, rows, tabulate(rows, _COLUMNS))
