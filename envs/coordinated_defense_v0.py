"""Three defenders should escort a raider each (Källström and Heintz, section 4.1.1)."""

from redair.envs.coordinated import CoordinatedEnvironment
from redair.sim.scenarios.coordinated import CoordinatedDefense

_ENVIRONMENT = CoordinatedEnvironment(CoordinatedDefense)
batched, parallel_env, pilot = _ENVIRONMENT.batched, _ENVIRONMENT.parallel_env, _ENVIRONMENT.pilot
