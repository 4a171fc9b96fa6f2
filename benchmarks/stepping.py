"""World-steps a CPU-second on one core, with an observation and a reward at every 1 s step."""

import time
from collections.abc import Callable

import numpy as np

from redair.envs import coordinated_attack_v0, coordinated_defense_v0, risk_aware_attack_v0
from redair.envs.parts import Choice
from redair.envs.task import Task

ENVIRONMENTS = {
    "coordinated_attack_v0": coordinated_attack_v0.batched,
    "coordinated_defense_v0 (raider trees)": coordinated_defense_v0.batched,
    "risk_aware_attack_v0": risk_aware_attack_v0.batched,
}
WORLDS = (64, 1024, 4096)
STEPS = 600
"""At least one whole episode, so that resets and every phase of the raid count."""


def rate(make: Callable[[int, int], Task], worlds: int) -> float:
    task, rng = make(worlds, 0), np.random.default_rng(0)
    if isinstance(task.space, Choice):
        actions = rng.integers(task.space.size, size=(16, worlds, task.members))
    else:
        actions = rng.uniform(-1, 1, (16, worlds, task.members, task.space.size))
    task.step(actions[0])
    start_s = time.process_time()
    for index in range(STEPS):
        task.reset(np.flatnonzero(task.step(actions[index % 16]).over))
    return worlds * STEPS / (time.process_time() - start_s)


if __name__ == "__main__":
    print("Millions of world-steps a CPU-second, median of three runs")
    print(f"{'worlds':40}" + "".join(f"{worlds:>8}" for worlds in WORLDS))
    for name, make in ENVIRONMENTS.items():
        rates = [np.median([rate(make, worlds) for _ in range(3)]) for worlds in WORLDS]
        print(f"{name:40}" + "".join(f"{each / 1e6:8.2f}" for each in rates))
