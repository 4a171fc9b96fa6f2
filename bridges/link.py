"""An exercise for a frame loop that must not wait: one tick in flight, and reconnection behind the scenes."""

from collections.abc import Callable, Iterable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from copy import deepcopy

from redair.bridges.client import Client, Exercise, Unavailable
from redair.proto import redair_pb2 as pb


class Link:
    """while flying:
    if orders := link.exchange(write_tick):
        apply(orders)
    """

    def __init__(self, client: Client, teams: Iterable[pb.Team], name: str = "") -> None:
        self.exercise = Exercise(client, teams, name, connect=False)
        self.trouble = ""
        """Why the last tick got no answer, or empty."""
        self._thread = ThreadPoolExecutor(1, "link")
        self._flying: Future[pb.Orders] | None = None

    def exchange(self, write_tick: Callable[[pb.Tick], None], wait_s: float = 0.0) -> pb.Orders | None:
        """Gives any orders that have come. If no tick is in flight it sends one, and waits up to `wait_s` for it."""
        orders = self._collect()
        if self._flying is None:
            request = pb.ControlRequest()
            write_tick(request.tick)
            self._flying = self._thread.submit(self._call, request)
            if wait_s and not self.trouble and orders is None:
                wait([self._flying], wait_s)
                orders = self._collect()
        return orders

    def change_teams(self, edit: Callable[[list[pb.Team]], None]) -> None:
        """Edits a copy of the settings in force, and waits for the server to take it."""

        def change() -> None:
            edit(teams := deepcopy(self.exercise.teams))
            self.exercise.set_teams(teams)

        self._thread.submit(change).result()

    def close(self) -> None:
        with suppress(Unavailable):
            self._thread.submit(self.exercise.close).result()
        self._thread.shutdown()

    def _call(self, request: pb.ControlRequest) -> pb.Orders:
        self.exercise.send(request)
        return self.exercise.receive().orders

    def _collect(self) -> pb.Orders | None:
        if self._flying is None or not self._flying.done():
            return None
        flown, self._flying = self._flying, None
        try:
            orders, self.trouble = flown.result(), ""
        except Unavailable as error:
            self.trouble = str(error)
            return None
        return orders
