"""What the two coordinated environments share: the paper's observation, reward and three action spaces."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from redair.envs.pilot import Pilot, PilotSpec
from redair.envs.rewards import Cover
from redair.envs.task import Task
from redair.sim.errors import InputError, unknown
from redair.sim.scenarios.coordinated import Coordinated

if TYPE_CHECKING:
    from redair.envs.parallel import ParallelTask

_ACTIONS = {"low_level": ("turn_v0", 0, 1), "message": ("turn_v0", 3, 1), "target": ("target_v0", 0, 10)}


@dataclass(frozen=True)
class CoordinatedEnvironment:
    scenario: type[Coordinated]

    def pilot(self, actions: str = "low_level", aircraft: int = 3, targets: int = 3) -> PilotSpec:
        """For the manifest of a policy that was trained here."""
        if actions not in _ACTIONS:
            raise InputError(unknown("action space", actions, _ACTIONS))
        name, message, period_s = _ACTIONS[actions]
        sizes, talk = {"aircraft": aircraft, "targets": targets}, {"message": message} if message else {}
        spec = {
            "mission": {"name": f"{self.scenario.mission}_v0", **sizes},
            "observer": {"name": "position_history_v0", **sizes, **talk},
            "actions": {"name": name, **talk},
            "decision_period_s": period_s,
        }
        return PilotSpec.check(spec, self.scenario.name)

    def batched(
        self, worlds: int, seed: int | np.random.Generator | None = None, actions: str = "low_level", **settings: Any
    ) -> Task:
        """`actions` is "low_level", "message" or "target". Other keywords are the scenario's settings."""
        scenario = self.scenario.check(settings, self.scenario.name)
        pilot = Pilot(self.pilot(actions, scenario.aircraft, scenario.targets))
        return Task(scenario, pilot, Cover(), worlds, np.random.default_rng(seed))

    def parallel_env(self, render_mode: str | None = None, **options: Any) -> "ParallelTask":
        """Takes the keywords of `batched`."""
        from redair.envs.parallel import ParallelTask

        return ParallelTask(f"{self.scenario.name}_v0", lambda rng: self.batched(1, rng, **options), False, render_mode)
