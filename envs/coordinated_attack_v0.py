"""Three attackers should take a target each (Källström and Heintz, section 4.1.2)."""

from redair.envs.coordinated import CoordinatedEnvironment
from redair.sim.scenarios.coordinated import CoordinatedAttack

_ENVIRONMENT = CoordinatedEnvironment(CoordinatedAttack)
batched, parallel_env, pilot = _ENVIRONMENT.batched, _ENVIRONMENT.parallel_env, _ENVIRONMENT.pilot
