"""One airliner picks a waypoint and speeds to reach a fix on time (Vonk, section 4-5)."""

from redair.envs.traffic import TrafficEnvironment
from redair.sim.scenarios.timed import RouteSelection

_ENVIRONMENT = TrafficEnvironment(
    RouteSelection, "timing_v0", "waypoints_v0", "route_choice_v0", 10, "landing_error_v0"
)
pilot, batched = _ENVIRONMENT.pilot, _ENVIRONMENT.batched
parallel_env, gymnasium_env = _ENVIRONMENT.parallel_env, _ENVIRONMENT.gymnasium_env
