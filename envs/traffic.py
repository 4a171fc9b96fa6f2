"""What the air-traffic environments share. Each has the thesis's observation, actions and reward, and no guard."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from redair.envs.catalog import REWARDS, Named
from redair.envs.pilot import Pilot, PilotSpec
from redair.envs.task import Task
from redair.sim.scenarios.traffic import Traffic

if TYPE_CHECKING:
    from redair.envs.parallel import ParallelTask, SingleAgent


@dataclass(frozen=True)
class TrafficEnvironment:
    scenario: type[Traffic]
    mission: str
    observer: str
    actions: str
    period_s: float
    reward: str
    settings: dict[str, Any] = field(default_factory=dict)

    def pilot(self) -> PilotSpec:
        """For the manifest of a policy that was trained here."""
        parts = {
            "mission": {"name": self.mission, "assisted": False},
            "observer": self.observer,
            "actions": self.actions,
        }
        return PilotSpec.check(parts | {"decision_period_s": self.period_s}, self.scenario.name)

    def batched(
        self, worlds: int, seed: int | np.random.Generator | None = None, reward: Any = None, **settings: Any
    ) -> Task:
        """`reward` is another reward's name, or a table of it. Other keywords are the scenario's settings."""
        scenario = self.scenario.check({"tick_s": self.period_s} | self.settings | settings, self.scenario.name)
        paying = Named.model_validate(reward or self.reward).make(REWARDS)
        return Task(scenario, Pilot(self.pilot()), paying, worlds, np.random.default_rng(seed))

    def parallel_env(self, render_mode: str | None = None, **options: Any) -> "ParallelTask":
        """Takes the keywords of `batched`."""
        from redair.envs.parallel import ParallelTask

        return ParallelTask(f"{self.scenario.name}_v0", lambda rng: self.batched(1, rng, **options), False, render_mode)

    def gymnasium_env(self, **options: Any) -> "SingleAgent":
        """For one aircraft. Takes the keywords of `parallel_env`."""
        from redair.envs.parallel import SingleAgent

        return SingleAgent(self.parallel_env(**options))
