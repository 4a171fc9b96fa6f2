"""One evaluation as a job. It holds the policy and the scenario, so a worker reads no file."""

from collections.abc import Mapping
from dataclasses import dataclass

from redair.agents.evaluation.catalog import scorer
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.scores import Score
from redair.agents.spread import Slice
from redair.sim.controller import Controller


@dataclass(frozen=True)
class Evaluation:
    controller: Controller
    episodes: Episodes
    preferences: Mapping[str, float]

    def advance(self, saved: bytes | None) -> Slice[Score]:
        return Slice(scorer(self.episodes).score(InProcess(self.controller), self.preferences))
