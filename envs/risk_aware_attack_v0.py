"""One aircraft trades time against exposure to a threat (Källström and Heintz, section 4.2)."""

from typing import TYPE_CHECKING, Any

import numpy as np

from redair.envs.pilot import Pilot, PilotSpec
from redair.envs.rewards import Risk
from redair.envs.task import Draw, Task
from redair.sim.scenarios.risk import RiskAwareAttack

if TYPE_CHECKING:
    from redair.envs.parallel import ParallelTask, SingleAgent

_NAME = "risk_aware_attack_v0"
Theta = float | tuple[float, float]


def pilot(theta: Theta = (0.75, 1.0)) -> PilotSpec:
    """For the manifest of a policy that was trained here."""
    mission = {"name": "route_v0", "theta": theta}
    spec = {"mission": mission, "observer": "bearing_history_v0", "actions": "turn_steps_v0", "decision_period_s": 1}
    return PilotSpec.check(spec, _NAME)


def batched(
    worlds: int, seed: int | np.random.Generator | None = None, theta: Theta = (0.75, 1.0), **settings: Any
) -> Task:
    """`theta` is one value, or a range to draw from for each episode. Other keywords are the scenario's."""
    scenario, flier = RiskAwareAttack.check(settings, _NAME), Pilot(pilot(theta))
    draws = {"theta": Draw.check({"range": theta}, "theta")}
    return Task(scenario, flier, Risk(), worlds, np.random.default_rng(seed), draws)


def parallel_env(render_mode: str | None = None, vector_reward: bool = True, **options: Any) -> "ParallelTask":
    """Rewards are [progress, time, exposure], or their sum weighted by [1, θ, 1 − θ]. Also see `batched`."""
    from redair.envs.parallel import ParallelTask

    return ParallelTask(_NAME, lambda rng: batched(1, rng, **options), vector_reward, render_mode)


def gymnasium_env(**options: Any) -> "SingleAgent":
    """Takes the keywords of `parallel_env`. Single-objective tools need `vector_reward=False`."""
    from redair.envs.parallel import SingleAgent

    return SingleAgent(parallel_env(**options))
