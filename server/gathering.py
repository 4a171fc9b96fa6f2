"""Small ticks that reach the server together, answered together."""

import asyncio
from collections import defaultdict
from collections.abc import Hashable

from redair.proto import redair_pb2 as pb
from redair.server.exercise import Exercise, Turn
from redair.server.sorties import Sortie, fly_sorties

Waiting = tuple[Exercise, pb.Tick, pb.Orders, asyncio.Future[None]]
_MOST = 32
"""In one batch. More saves little, and makes the first wait for the last."""
_PASSES = 3
"""Of the event loop. A tick that has arrived needs this many to come through gRPC."""


class Gathering:
    """No tick is held back for company: it waits only until the event loop has seen what has already come."""

    def __init__(self) -> None:
        self._waiting: list[Waiting] = []

    def add(self, exercise: Exercise, tick: pb.Tick, orders: pb.Orders) -> asyncio.Future[None]:
        """Does what `exercise.tick` would."""
        loop = asyncio.get_running_loop()
        if not self._waiting:
            loop.call_soon(self._pass, _PASSES)
        self._waiting.append((exercise, tick, orders, done := loop.create_future()))
        return done

    def _pass(self, left: int) -> None:
        if left > 1:
            asyncio.get_running_loop().call_soon(self._pass, left - 1)
        else:
            self._answer()

    def _answer(self) -> None:
        waiting, self._waiting = self._waiting[:_MOST], self._waiting[_MOST:]
        if self._waiting:
            asyncio.get_running_loop().call_soon(self._answer)
        turns: list[tuple[Exercise, Turn, pb.Orders, asyncio.Future[None]]] = []
        batches: dict[Hashable, list[Sortie]] = defaultdict(list)
        for exercise, tick, orders, done in waiting:
            if done.cancelled():
                continue
            try:
                turn = exercise.begin(exercise.read(tick))
            except Exception as error:
                done.set_exception(error)
                continue
            turns.append((exercise, turn, orders, done))
            for sortie in turn.sorties:
                batches[sortie.squadron.likeness].append(sortie)
        for sorties in batches.values():
            fly_sorties(sorties)
        for exercise, turn, orders, done in turns:
            try:
                exercise.finish(turn)
                exercise.tell(orders)
                done.set_result(None)
            except Exception as error:
                done.set_exception(error)
