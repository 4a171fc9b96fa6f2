"""Ticks of several exercises that are answered as one batch."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import numpy as np
import pytest
from entities import BLUE, RED, STRIKE, asset, entity, fly, jet, team, threat

from redair.agents.catalog import built_in_controllers
from redair.agents.runtime import Model, RowsApart
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused
from redair.server.exercise import Exercise
from redair.server.gathering import Gathering

CONTROLLERS = built_in_controllers()


def picture(rng, time_s, geodetic=False, hostile=True):
    def place():
        return rng.uniform(-40, 40, 2)

    entities = [jet(f"jet-{n}", *place(), track_deg=rng.uniform(0, 360), scheduled_time_s=900) for n in range(3)]
    entities += [jet(f"foe-{n}", *place(), "", RED) for n in range(2 * hostile)]
    entities += [asset(f"site-{n}", *place(), (RED, BLUE)[n % 2]) for n in range(5)]
    entities += [threat("sam", *place(), 15), entity("fix", *place(), pb.KIND_FIX, BLUE)]
    for each in entities if geodetic else ():
        each.geodetic.CopyFrom(
            pb.Geodetic(latitude_deg=each.local.north_m / 1e5, longitude_deg=each.local.east_m / 1e5)
        )
    return pb.Tick(time_s=time_s, episode=int(rng.integers(1)), entities=entities)


def opened(controller):
    exercise = Exercise("one")
    exercise.set_teams([team("this")], {"this": controller})
    return exercise


def gathered(exercises, ticks):
    """Each one's orders, or what it raised."""

    async def main():
        gathering, answers = Gathering(), [pb.Orders() for _ in ticks]
        faults = await asyncio.gather(*map(gathering.add, exercises, ticks, answers), return_exceptions=True)
        return [fault or answer for fault, answer in zip(faults, answers, strict=True)]

    return asyncio.run(main())


@pytest.mark.parametrize("name", CONTROLLERS)
def test_an_exercise_gets_the_same_bits_in_company_as_alone(name):
    rng, controller = np.random.default_rng(0), CONTROLLERS[name]
    together, apart = ([opened(controller) for _ in range(7)] for _ in range(2))
    for step in range(14):
        hostile = not controller.profile.separation_m
        ticks = [picture(rng, step * (3 + 9 * (n % 2)), n > 4, hostile) for n in range(7)]
        answers = gathered(together, ticks)
        for exercise, tick, answer in zip(apart, ticks, answers, strict=True):
            exercise.tick(tick, alone := pb.Orders())
            assert (len(answer.commands), answer) == (3, alone)


class Watched:
    """A tree that counts its rows, and fails for an aircraft at 251 m/s."""

    def __init__(self):
        self.tree, self.rows = CONTROLLERS["attack-fixed"], []
        self.profile, self.memory = self.tree.profile, self.tree.memory

    def command(self, world, team):
        self.rows.append(len(world.time_s))
        if (world.entities["speed_mps"] == 251).any():
            raise ZeroDivisionError
        return self.tree.command(world, team)


def test_like_exercises_share_a_batch_and_a_fault_in_one_stays_there():
    controller, rng = Watched(), np.random.default_rng(0)
    exercises = [opened(controller) for _ in range(40)]
    gathered(exercises, [picture(rng, 0) for _ in exercises])
    assert controller.rows == [32, 8]
    ticks = [picture(rng, 1) for _ in range(3)]
    ticks[0].entities[0].speed_mps, ticks[1].entities[0].id = 251, ""
    failed, refused, sound = gathered(exercises[:3], ticks)
    assert {each.status for each in failed.commands} == {pb.STATUS_FAILED}
    assert (type(refused), exercises[1].moment.picture.time_s) == (Refused, 0)
    assert [each.status for each in sound.commands] == [pb.STATUS_ACTIVE] * 3


@pytest.mark.parametrize(("drift", "runs"), [(0, 1), (1e-6, 3)])
def test_rows_run_together_only_where_that_changes_no_bit(monkeypatch, drift, runs):
    calls = []
    monkeypatch.setattr(Model, "run", lambda _, rows: calls.append(rows) or [rows + drift * (len(rows) - 1)])
    model, rows = RowsApart(SimpleNamespace()), np.arange(6.0).reshape(3, 1, 2)
    for _ in range(10):
        calls.clear()
        assert (model.run(rows)[0] == rows).all()
    assert len(calls) == runs


def test_clients_that_tick_at_once_each_fly_the_route_that_they_would_alone(client):
    def route(theta):
        tracks, entities = [], [pb.Entity.FromString(each.SerializeToString()) for each in STRIKE]
        with client.open([team("risk-tunable", theta=theta)]) as exercise:
            fly(exercise, entities, 150, watch=lambda orders: tracks.append(orders.commands[0].track_deg))
        return tuple(tracks)

    thetas = [0.5, 0.8, 0.9, 0.95, 1.0]
    with ThreadPoolExecutor(5) as threads:
        routes = list(threads.map(route, thetas))
    assert routes == list(map(route, thetas))
    assert len(set(routes)) == 5
