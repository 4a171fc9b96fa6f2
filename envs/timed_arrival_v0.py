"""One airliner turns left or right to reach a fix on time (Vonk, experiment 1)."""

from redair.envs.traffic import TrafficEnvironment
from redair.sim.scenarios.timed import TimedArrival

_ENVIRONMENT = TrafficEnvironment(
    TimedArrival,
    "timing_v0",
    "thesis_timing_v0",
    "left_or_right_v0",
    5,
    "thesis_duelling_timing_v0",
    {"gives_up_s": 60},
)
pilot, batched = _ENVIRONMENT.pilot, _ENVIRONMENT.batched
parallel_env, gymnasium_env = _ENVIRONMENT.parallel_env, _ENVIRONMENT.gymnasium_env
