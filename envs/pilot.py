"""Everything between a World and Commands except the network. Training and serving share it."""

from pydantic import Field

from redair.envs.catalog import ACTIONS, MISSIONS, OBSERVERS, Named
from redair.envs.parts import Observations
from redair.sim.controller import MemoryLayout, Team
from redair.sim.errors import InputError
from redair.sim.kernel import Floats, Ints
from redair.sim.scene import Scene
from redair.sim.settings import Settings
from redair.sim.world import World


class PilotSpec(Settings):
    mission: Named
    observer: Named
    actions: Named
    decision_period_s: float = Field(gt=0, le=600)


class Pilot:
    def __init__(self, spec: PilotSpec) -> None:
        self.spec = spec
        self.mission = spec.mission.make(MISSIONS)
        self.observer = spec.observer.make(OBSERVERS)
        self.actions = spec.actions.make(ACTIONS)
        heard, said = getattr(self.observer, "message", 0), getattr(self.actions, "message", 0)
        if heard and heard != said:
            raise InputError(f"the observer expects a message of {heard} numbers, but the actions send {said}")
        self.memory: MemoryLayout = {**self.mission.memory(), **self.observer.memory(), **self.actions.memory()}

    def observe(self, world: World, team: Team, scene: Scene) -> Observations:
        self.mission.prepare(world, team, scene)
        return self.observer.observe(world, team, scene)

    def decide(self, world: World, team: Team, scene: Scene, actions: Floats | Ints) -> None:
        self.actions.decode(world, team, scene, actions)
        self.mission.direct(world, team, scene, self.spec.decision_period_s)
