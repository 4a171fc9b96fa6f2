"""Adaptive training of simulated trainees, through a real server, beside the best single difficulty."""

import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Episodes, Flights
from redair.agents.evaluation.scores import Score
from redair.agents.spread import Slice, Workers, spread
from redair.behavior_trees.trainee import Trainee
from redair.bridges.client import Client
from redair.bridges.remote import RemoteController
from redair.bridges.spawn import spawned_server
from redair.proto import redair_pb2 as pb
from redair.sim.builtin import BuiltinSimulator
from redair.sim.controller import Team
from redair.sim.kernel import Floats
from redair.sim.scenarios.contested import ContestedDefense
from redair.sim.seeds import Purpose, generator
from redair.sim.simulator import fly
from redair.sim.team_measures import raids

SCENARIO = ContestedDefense(targets=3, tick_s=6)
EPISODES, TARGET, BAND = 20, 0.7, 0.15
_WORST_FLAWS = np.array([45.0, 0.9])
"""Seconds of delay, and the chance of a mistake."""
_FLAWS, _DIFFICULTIES = np.linspace(0, 1, 12), np.linspace(0, 1, 9)
_GAIN, _MIX = 0.3, 0.25
"""How much an improver's right difficulty rises, and the most by which delay is traded for mistakes."""


@dataclass(frozen=True)
class _Trial:
    """The true chance of success, for each row of flaws at its difficulty."""

    flaws: Floats
    difficulties: Floats
    episodes: int
    seed: int
    purpose: Purpose

    def advance(self, saved: bytes | None) -> Slice[Floats]:
        episodes = Episodes(SCENARIO, len(self.flaws) * self.episodes, self.seed, self.purpose)
        flights: Flights = [
            episodes.flight(*each, {})
            for each in zip(SCENARIO.parties(), (Trainee(), find_controller("raider-league")), strict=True)
        ]
        for (_, team), values in zip(flights, (self.flaws, self.difficulties[:, None]), strict=True):
            team.preferences[:] = values.repeat(self.episodes, axis=0)[:, None]
        return Slice(
            (raids(episodes.fly(episodes.start(), flights), SCENARIO)[0] == 0).reshape(-1, self.episodes).mean(axis=1)
        )


def true_success(flaws: Floats, difficulties: Floats, episodes: int, purpose: Purpose, workers: Workers) -> Floats:
    parts, rates = np.array_split(np.arange(len(flaws)), -(-len(flaws) * episodes // 2000)), np.zeros(len(flaws))
    jobs = [
        _Trial(flaws[part], difficulties[part], episodes, number, purpose)
        for number, part in enumerate(parts)
        if len(part)
    ]
    spread(jobs, workers, lambda number, done: rates.put(parts[number], done.result))
    return rates


def _flaw_for(episodes: int, workers: Workers) -> Floats:
    """For each of _DIFFICULTIES, the share of the worst flaws at which success is on target."""
    flaws, difficulties = (each.ravel() for each in np.meshgrid(_FLAWS, _DIFFICULTIES))
    rates = true_success(flaws[:, None] * _WORST_FLAWS, difficulties, episodes, Purpose.SELECTION, workers).reshape(
        len(_DIFFICULTIES), -1
    )
    return np.array([np.interp(-TARGET, np.sort(-row), _FLAWS) for row in rates])


def _train(flaws: Floats, rng: np.random.Generator) -> Floats:
    """`flaws` is (episodes, trainees, 2). Gives the difficulty that the trainer has set after the last episode."""
    count, (defenders, raiders) = flaws.shape[1], SCENARIO.parties()
    simulator, ids = BuiltinSimulator(SCENARIO, count, rng), SCENARIO.ids()
    with (
        tempfile.TemporaryDirectory() as data,
        spawned_server(data=Path(data)) as address,
        Client(address, 60, "") as client,
    ):
        remote = RemoteController(client, {2: pb.Team(name="raiders", policy="raider-league")}, ids, [None] * count)
        for number, exercise in enumerate(remote.exercises):
            client.instruct(
                exercise.name,
                coaching=pb.Coaching(trainee=f"trainee {number}", entity_ids=ids[: SCENARIO.aircraft], target=TARGET),
            )
        served = Team.fresh(raiders.members(count), [], {})
        for own in flaws:
            trainees = Team.fresh(defenders.members(count), own[:, None], Trainee.memory)
            list(fly(simulator, [(Trainee(), trainees), (remote, served)], SCENARIO.ticks_s(SCENARIO.duration_s, rng)))
            simulator.reset(np.arange(count))
        remote.command(simulator.show(), served)
        remote.close()
    return np.array([each.teams[0].preferences["difficulty"] for each in remote.exercises])


def study(trainees: int, episodes: int, workers: Workers, purpose: Purpose = Purpose.EVALUATION) -> Score:
    """`episodes` is how many lie behind each true rate."""
    rng, flaw_for = generator(purpose, 1000), _flaw_for(episodes, workers)
    improves, right = np.arange(trainees) % 3 == 0, (np.arange(trainees) + rng.random(trainees)) / trainees
    rights = right - _GAIN * improves * np.linspace(1, 0, EPISODES + 1)[:, None]
    slope = flaw_for[1] - flaw_for[0]
    shares = np.interp(rights, np.r_[-1, _DIFFICULTIES], np.r_[flaw_for[0] - slope / _DIFFICULTIES[1], flaw_for])
    flaws = (
        np.clip(shares[..., None] * (1 + rng.uniform(-_MIX, _MIX, (trainees, 1)) * [1, -0.5]), 0, [60 / 45, 1 / 0.9])
        * _WORST_FLAWS
    )
    chosen = _train(flaws[:-1], rng)

    def in_band(difficulties: Floats) -> Floats:
        return np.asarray(
            np.abs(true_success(flaws[-1], difficulties, episodes, purpose, workers) - TARGET) <= BAND + 1e-9, float
        )

    adaptive, fixed = in_band(chosen), {each: in_band(np.full(trainees, each)) for each in _DIFFICULTIES[1:].tolist()}
    best = max(fixed, key=lambda each: fixed[each].mean())
    figures = {
        "trainees": trainees,
        "adaptive_in_band": adaptive.mean(),
        "improving_in_band": adaptive[improves].mean(),
        "fixed_in_band": fixed[best].mean(),
        "fixed_difficulty": best,
        "fixed_in_band_by_difficulty": {f"{each:g}": rates.mean() for each, rates in fixed.items()},
        "mean_difficulty_error": np.abs(chosen - right).mean(),
    }
    rows = {"adaptive": adaptive, **{f"fixed at {each:g}": rates for each, rates in fixed.items()}}
    table = [
        ["difficulty", "all trainees", "those who improve"],
        *([name, f"{each.mean():.0%}", f"{each[improves].mean():.0%}"] for name, each in rows.items()),
    ]
    headline = f"{adaptive.mean():.0%} hold within 15 points of 70%, "
    headline += f"against {fixed[best].mean():.0%} at the best single difficulty"
    return Score(
        adaptive.mean(),
        headline,
        figures,
        table,
        ["The trainees are scripts. This is no evidence about how people learn."],
    )
