"""Which scorer judges which scenario."""

from collections.abc import Callable

from redair.agents.evaluation.delay import DelayScorer
from redair.agents.evaluation.episodes import Episodes
from redair.agents.evaluation.gap import GapScorer
from redair.agents.evaluation.leaks import LeakScorer
from redair.agents.evaluation.regret import RegretScorer
from redair.agents.evaluation.scores import Scorer
from redair.agents.evaluation.separation import SeparationScorer
from redair.agents.evaluation.strikes import StrikeScorer
from redair.agents.evaluation.timing import TimingScorer
from redair.agents.policy import Policy
from redair.sim.controller import Controller
from redair.sim.errors import InputError
from redair.sim.scenarios.catalog import from_table
from redair.sim.scenarios.contested import ContestedDefense
from redair.sim.scenarios.coordinated import Coordinated, CoordinatedAttack, CoordinatedDefense
from redair.sim.scenarios.formations import Formation, Sequencing
from redair.sim.scenarios.risk import RiskAwareAttack
from redair.sim.scenarios.scenario import Scenario
from redair.sim.scenarios.stream import ArrivalStream, Stream
from redair.sim.scenarios.strike import TeamStrike
from redair.sim.scenarios.timed import TimedArrival

_SCORERS: dict[type, Callable[[Episodes], Scorer]] = {
    ContestedDefense: LeakScorer,
    Coordinated: GapScorer,
    TeamStrike: StrikeScorer,
    RiskAwareAttack: RegretScorer,
    TimedArrival: TimingScorer,
    Formation: SeparationScorer,
    Stream: DelayScorer,
}
_BASELINES: dict[str, Callable[[], Scenario]] = {
    "defense-fixed": CoordinatedDefense,
    "defense-rematching": CoordinatedDefense,
    "attack-fixed": CoordinatedAttack,
    "attack-rematching": CoordinatedAttack,
    "timed-dogleg": TimedArrival,
    "sequencing-direct": Sequencing,
    "arrivals-first-come": ArrivalStream,
    "arrivals-point-merge": ArrivalStream,
}


def scorer(episodes: Episodes) -> Scorer:
    for kind, make in _SCORERS.items():
        if isinstance(episodes.scenario, kind):
            return make(episodes)
    raise InputError(f"a {episodes.scenario.name} has no score; fly it with `redair demo --live` or `redair dis`")


def home_scenario(name: str, controller: Controller) -> Scenario:
    """Where a policy is scored unless the user says otherwise."""
    if isinstance(controller, Policy) and controller.manifest.scenario:
        return from_table(controller.manifest.scenario, name)
    if name in _BASELINES:
        return _BASELINES[name]()
    raise InputError(f"{name} has no scenario of its own; give one with --scenario")
