"""A formation of airliners lands at one fix, apart (Vonk, experiments A to C)."""

from redair.envs.traffic import TrafficEnvironment
from redair.sim.scenarios.formations import Sequencing

_ENVIRONMENT = TrafficEnvironment(
    Sequencing,
    "merging_v0",
    "thesis_neighbours_v0",
    "heading_change_v0",
    15,
    "thesis_sequencing_v0",
    {"ends_at_loss": True},
)
pilot, batched = _ENVIRONMENT.pilot, _ENVIRONMENT.batched
parallel_env, gymnasium_env = _ENVIRONMENT.parallel_env, _ENVIRONMENT.gymnasium_env
