"""Three converging airliners must keep apart (Vonk, section 4-1)."""

from redair.envs.traffic import TrafficEnvironment
from redair.sim.scenarios.formations import ConflictResolution

_ENVIRONMENT = TrafficEnvironment(
    ConflictResolution, "merging_v0", "thesis_position_v0", "left_or_right_v0", 5, "loss_v0", {"ends_at_loss": True}
)
pilot, batched = _ENVIRONMENT.pilot, _ENVIRONMENT.batched
parallel_env = _ENVIRONMENT.parallel_env
