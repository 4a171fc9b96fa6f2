"""Scoring either side of a contested defense by its leaks."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from redair.agents.catalog import find_controller
from redair.agents.evaluation.episodes import Crew, Episodes, InProcess
from redair.agents.evaluation.estimates import mean, proportion
from redair.agents.evaluation.scores import Score, figure, tabulate, words
from redair.sim.scenarios.contested import ContestedDefense, ContestedRaid
from redair.sim.team_measures import raids

RAIDER_TREES = ("raider-tree", "feint-tree", "pincer-tree")
_COLUMNS = {"leaks": ("leaks", ".2f"), "intercepts": ("intercepts", ".2f"), "held": ("defence held", ".1%")}


def leak_figures(episodes: Episodes, crew: Crew, preferences: Mapping[str, float]) -> dict[str, Any]:
    """Each is an episode's mean. The defence held if nothing leaked."""
    assert isinstance(episodes.scenario, ContestedDefense)
    leaks, intercepts = raids(episodes.fly(episodes.start(), crew.flights(episodes, preferences)), episodes.scenario)
    return {
        **figure("leaks", mean(leaks.astype(float))),
        **figure("held", proportion(leaks == 0)),
        "intercepts": float(intercepts.mean()),
        "headline": f"{words(mean(leaks.astype(float)), '.2f')} leaks an episode",
    }


class LeakScorer:
    def __init__(self, episodes: Episodes) -> None:
        self._episodes, self._raids = episodes, isinstance(episodes.scenario, ContestedRaid)

    @cached_property
    def _baselines(self) -> dict[str, dict[str, Any]]:
        names = RAIDER_TREES if self._raids else ("defense-maddpg", "defense-rematching")
        return {name: leak_figures(self._episodes, InProcess(find_controller(name)), {}) for name in names}

    def score(self, crew: Crew, preferences: Mapping[str, float]) -> Score:
        ours = leak_figures(self._episodes, crew, preferences)
        table, headline = tabulate({"policy": ours, **self._baselines}, _COLUMNS), ours.pop("headline")
        return Score(ours["leaks"] * (1 if self._raids else -1), headline, ours | {"baselines": self._baselines}, table)
