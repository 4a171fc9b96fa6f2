"""Which scorer judges which scenario."""

from collections.abc import Callable

from redair.agents.evaluation.episodes import Episodes
from redair.agents.evaluation.gap import GapScorer
from redair.agents.evaluation.regret import RegretScorer
from redair.agents.evaluation.scores import Scorer
from redair.agents.policy import Policy
from redair.sim.controller import Controller
from redair.sim.errors import InputError
from redair.sim.scenarios.catalog import from_table
from redair.sim.scenarios.coordinated import Coordinated, CoordinatedAttack, CoordinatedDefense
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.scenarios.scenario import Scenario

_SCORERS: dict[type, Callable[[Episodes], Scorer]] = {
    Coordinated: GapScorer,
    RiskAwareAttack: RegretScorer,
}


def scorer(episodes: Episodes) -> Scorer:
    return next(make for kind, make in _SCORERS.items() if isinstance(episodes.scenario, kind))(episodes)


def home_scenario(name: str, controller: Controller) -> Scenario:
    """Where a policy is scored unless the user says otherwise."""
    if isinstance(controller, Policy) and controller.manifest.scenario:
        return from_table(controller.manifest.scenario, name)
    for scenario in CoordinatedDefense(), CoordinatedAttack():
        if name in (f"{scenario.mission}-fixed", f"{scenario.mission}-rematching"):
            return scenario
    raise InputError(f"{name} has no scenario of its own; give one with --scenario")
