"""Route previews and forecasts. They run in a process of their own, so that no tick waits for one."""

import asyncio
import multiprocessing
import os
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from functools import lru_cache
from typing import Any, TypeVar

import grpc
import numpy as np

from redair.agents.catalog import built_in_controllers, find_controller
from redair.agents.policy import Policy
from redair.agents.runtime import Model
from redair.agents.spread import stop_with_parent
from redair.agents.world_model import WorldModel
from redair.proto import redair_pb2 as pb
from redair.proto.refusal import Refused
from redair.proto.ticks import Picture
from redair.server.exercise import Exercise
from redair.server.forecasts import forecast
from redair.server.library import rehearse
from redair.server.squadron import View
from redair.sim import flight
from redair.sim.autopilot import REACH_M
from redair.sim.commands import Status
from redair.sim.controller import Controller
from redair.sim.geodesy import LocalFrame
from redair.sim.measures import exposure_rates
from redair.sim.scene import contact

MOST_ROUTES = 32
_HORIZON_S, _BUDGET_S, _MOST_WAITING = 2400.0, 0.12, 8
_Result = TypeVar("_Result")
_Flight = tuple[str, bytes | None, View, list[tuple[int, int, str]]]
"""A policy's name and file, what it sees, and the row, column and id of each aircraft whose route is wanted."""


class Foresight:
    def __init__(self) -> None:
        self._pool: ProcessPoolExecutor | None = None
        self._waiting = 0

    def prepare(self) -> ProcessPoolExecutor:
        """Starts the process, which takes a few seconds. A server that nobody watches never does."""
        if self._pool is None:
            self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _start_worker)
            self._pool.submit(int)
        return self._pool

    def close(self) -> None:
        if self._pool:
            self._pool.shutdown(cancel_futures=True)

    async def preview(self, exercise: Exercise, request: pb.SetPreferencesRequest) -> pb.PreviewResponse:
        flights = await asyncio.to_thread(_choose_flights, exercise, request)
        return pb.PreviewResponse.FromString(await self._call(_fly_ahead, flights))

    async def forecast(self, exercise: Exercise) -> pb.ForecastResponse:
        moment = exercise.moment
        return pb.ForecastResponse.FromString(await self._call(_forecast, moment.picture) if moment else b"")

    async def _call(self, function: Callable[[Any], _Result], argument: Any) -> _Result:
        if self._waiting >= _MOST_WAITING:
            raise Refused(f"{_MOST_WAITING} previews are waiting already", grpc.StatusCode.RESOURCE_EXHAUSTED)
        self._waiting += 1
        try:
            return await asyncio.wrap_future(self.prepare().submit(function, argument))
        except BrokenProcessPool:
            self._pool = None
            raise Refused("the previewing process stopped; ask again", grpc.StatusCode.ABORTED) from None
        finally:
            self._waiting -= 1


def _choose_flights(exercise: Exercise, request: pb.SetPreferencesRequest) -> list[_Flight]:
    flights, left = [], MOST_ROUTES
    for squadron, view in exercise.imagine(request):
        everyone = ((row, column, each) for row, ids in enumerate(squadron.ids) for column, each in enumerate(ids))
        if wanted := [place for place in everyone if request.entity_id in ("", place[2])][:left]:
            rows = sorted({row for row, _, _ in wanted})
            places = [(rows.index(row), column, entity_id) for row, column, entity_id in wanted]
            settings, left = squadron.settings, left - len(wanted)
            flights.append((settings.message.policy, settings.policy_file, view.rows(np.array(rows)), places))
    return flights


def _start_worker() -> None:
    stop_with_parent()
    for name, controller in built_in_controllers().items():
        exercise = rehearse(controller)
        if name == "risk-tunable":
            _fly_ahead(_choose_flights(exercise, pb.SetPreferencesRequest(preferences={"theta": 1})))
    assert exercise.moment is not None
    _forecast(exercise.moment.picture)
    if hasattr(os, "nice"):
        os.nice(5)


@lru_cache(32)
def _controller(name: str, file: bytes | None) -> Controller:
    return Policy(Model(file, name)) if file else find_controller(name, False)


@lru_cache(1)
def _world_model() -> WorldModel:
    return WorldModel()


def _forecast(picture: Picture) -> bytes:
    return forecast(_world_model(), picture).SerializeToString()


def _fly_ahead(flights: list[_Flight]) -> bytes:
    response = pb.PreviewResponse()
    for name, file, view, places in flights:
        response.routes.extend(_routes(_controller(name, file), view, places, _BUDGET_S / len(flights)))
    return response.SerializeToString()


def _routes(controller: Controller, view: View, places: list[tuple[int, int, str]], budget_s: float) -> list[pb.Route]:
    world, team, profile, stop_s = view.world, view.team, controller.profile, time.thread_time() + budget_s
    step_s = min(max(profile.decision_period_s, 2), 5) if profile.plans_routes else 2
    horizon_s = _HORIZON_S if profile.plans_routes else _HORIZON_S / 10
    airframes, (rows, columns) = (
        np.zeros(world.entities.shape, flight.AIRFRAME),
        np.array([each[:2] for each in places]).T,
    )
    airframes["acceleration_mps2"] = 0.5
    points, flying, steps, exposure = [], np.ones(len(places), bool), np.zeros(len(places), int), np.zeros(len(places))
    early_s = np.zeros(len(places))
    while True:
        points.append(world.entities[rows, columns])
        commands = controller.command(world, team)
        arrived = commands["status"][rows, columns] == Status.ARRIVED.value
        if (flying & arrived).any():
            goals, speeds_mps = contact(world, team.members, commands["target"]), world.at("speed_mps", team.members)
            reach_m = np.where(goals.radius_m > 0, goals.radius_m, REACH_M)
            inside_s = (reach_m - goals.range_m) / np.maximum(speeds_mps, 1)
            early_s += (flying & arrived & (steps > 0)) * inside_s[rows, columns].clip(0, step_s)
        flying &= ~arrived
        if not flying.any() or len(points) * step_s > horizon_s or time.thread_time() > stop_s:
            break
        if view.restraints:
            view.restraints.apply(world, team, profile, commands)
        flight.take_commands(airframes, team.members, commands)
        for _ in range(round(step_s)):
            flight.advance(world.entities, airframes, step_s / round(step_s))
        world.time_s[:] += step_s
        steps += flying
        exposure += flying * step_s * exposure_rates(world, team.members.shape[1])[rows, columns]
    first, second = (np.stack([each[axis] for each in points], axis=1) for axis in ("east_m", "north_m"))
    if not np.isnan(view.frames).any():
        second, first, _ = LocalFrame(*view.frames[rows].T[:, :, None]).to_geodetic(first, second)
    return [
        pb.Route(
            entity_id=entity_id,
            points=np.stack([first[index], second[index]], axis=1)[: steps[index] + 1].ravel().tolist(),
            time_s=steps[index] * step_s - early_s[index],
            exposure=exposure[index],
            arrives=not flying[index],
        )
        for index, (_, _, entity_id) in enumerate(places)
    ]
