"""Jobs over local cores or a Ray cluster.

A job advances a slice at a time, and hands back all that it needs to go on. The caller keeps that, so a lost worker
costs one slice, an interrupted caller resumes from its own disk, and no disk is shared.
"""

import multiprocessing
import os
import signal
import threading
from collections import Counter, deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, ProcessPoolExecutor, wait
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar

from redair.sim.errors import InputError
from redair.sim.storage import write_whole

Result = TypeVar("Result", covariant=True)
_MOST_LOSSES = 5


@dataclass(frozen=True)
class Slice(Generic[Result]):
    result: Result
    """What the job has to show so far."""
    saved: bytes | None = None
    """None once it is finished."""


class Job(Protocol[Result]):
    def advance(self, saved: bytes | None) -> Slice[Result]: ...


@dataclass(frozen=True)
class Workers:
    count: int | None = None
    """Local processes. None: one for each core."""
    cluster: str | None = None
    """A Ray cluster's address, to use instead."""


class _Pool(Protocol):
    size: int

    def submit(self, job: Job[Any], saved: bytes | None) -> Future[Any]: ...


def stop_with_parent() -> None:
    """For a worker process, which would otherwise outlive a parent that is killed."""

    def watch() -> None:
        parent = multiprocessing.parent_process()
        assert parent is not None
        parent.join()
        os._exit(0)

    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()


class _InProcess:
    size = 1

    def submit(self, job: Job[Any], saved: bytes | None) -> Future[Any]:
        future: Future[Any] = Future()
        future.set_result(job.advance(saved))
        return future


class _Local:
    """A pool of one for each worker, so that one's death takes no other's slice."""

    def __init__(self, size: int) -> None:
        self.size, self._idle = size, list[ProcessPoolExecutor]()
        self._others = set(multiprocessing.active_children())

    def submit(self, job: Job[Any], saved: bytes | None) -> Future[Any]:
        pool = (
            self._idle.pop()
            if self._idle
            else ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), stop_with_parent)
        )
        try:
            running, future = pool.submit(job.advance, saved), Future[Any]()
        except BrokenExecutor:
            return self.submit(job, saved)

        def finish(_: Future[Any]) -> None:
            self._idle.append(pool)
            future.set_exception(error) if (error := running.exception()) else future.set_result(running.result())

        running.add_done_callback(finish)
        return future

    def close(self) -> None:
        for worker in set(multiprocessing.active_children()) - self._others:
            worker.kill()


def _advance(job: Job[Any], saved: bytes | None) -> Slice[Any] | InputError:
    try:
        return job.advance(saved)
    except InputError as error:
        return error  # Ray would wrap it in a traceback.


class _Ray:
    def __init__(self, address: str) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        import ray

        try:
            ray.init(address=address, log_to_driver=False, logging_level="ERROR")
        except (ConnectionError, ValueError) as error:
            raise InputError(f"cannot join the Ray cluster at {address}: {error}") from None
        self.size, self.close = max(int(ray.cluster_resources().get("CPU", 1)), 1), ray.shutdown
        self._advance = ray.remote(num_cpus=1, max_retries=_MOST_LOSSES, scheduling_strategy="SPREAD")(_advance)

    def submit(self, job: Job[Any], saved: bytes | None) -> Future[Any]:
        future: Future[Any] = self._advance.remote(job, saved).future()
        return future


@contextmanager
def _pool(workers: Workers, jobs: int) -> Iterator[_Pool]:
    size = min(workers.count or os.cpu_count() or 1, jobs)
    if size <= 1 and not (workers.cluster and jobs):
        yield _InProcess()
        return
    pool = _Ray(workers.cluster) if workers.cluster else _Local(size)
    try:
        yield pool
    finally:
        pool.close()


def spread(
    jobs: Sequence[Job[Result]],
    workers: Workers,
    take: Callable[[int, Slice[Result]], None],
    checkpoints: Sequence[Path] = (),
) -> None:
    """Calls `take` with each slice and its job's number. A job's checkpoint is removed once its last slice is taken."""
    waiting, losses = deque(range(len(jobs))), Counter[int]()
    running: dict[Future[Any], int] = {}
    with _pool(workers, len(jobs)) as pool:
        while waiting or running:
            while waiting and len(running) < pool.size:
                number = waiting.popleft()
                saved = checkpoints[number].read_bytes() if checkpoints and checkpoints[number].exists() else None
                running[pool.submit(jobs[number], saved)] = number
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                number = running.pop(future)
                if isinstance(future.exception(), BrokenExecutor):
                    losses[number] += 1
                    if losses[number] >= _MOST_LOSSES:
                        raise InputError(
                            f"a worker was killed {_MOST_LOSSES} times on one run; if memory is short, lower --workers"
                        )
                    waiting.appendleft(number)
                    continue
                if isinstance(done := future.result(), InputError):
                    raise done
                if done.saved is not None:
                    write_whole(checkpoints[number], done.saved)
                    waiting.appendleft(number)
                take(number, done)
                if done.saved is None and checkpoints:
                    checkpoints[number].unlink(missing_ok=True)
