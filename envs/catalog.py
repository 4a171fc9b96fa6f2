"""Parts by their versioned keys. A key's meaning never changes once a policy file may name it."""

from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, model_validator

from redair.envs import (
    actions,
    guarding,
    missions,
    raiding,
    rewards,
    striking,
    traffic_actions,
    traffic_observers,
    traffic_rewards,
    waypoints,
)
from redair.envs.grid_observer import GridObserver
from redair.envs.history_observers import BearingHistory, PositionHistory
from redair.envs.parts import Actions, Observer, Reward
from redair.envs.threat_observer import ThreatObserver
from redair.sim.mission import Mission
from redair.sim.registry import Registry
from redair.sim.settings import Settings
from redair.sim.traffic.missions import Arrivals, Merging, Timing

MISSIONS: Registry[type[Mission]] = Registry(
    "mission",
    "redair.missions",
    {
        "defense_v0": missions.Defense,
        "attack_v0": missions.Attack,
        "route_v0": missions.Route,
        "strike_v0": striking.Strike,
        "raid_v0": raiding.Raid,
        "guard_v0": guarding.Guard,
        "timing_v0": Timing,
        "merging_v0": Merging,
        "arrivals_v0": Arrivals,
    },
)
OBSERVERS: Registry[type[Observer]] = Registry(
    "observer",
    "redair.observers",
    {
        "grid_v0": GridObserver,
        "threats_v0": ThreatObserver,
        "pairs_v0": striking.PairObserver,
        "raid_v0": raiding.RaidObserver,
        "guard_v0": guarding.GuardObserver,
        "position_history_v0": PositionHistory,
        "bearing_history_v0": BearingHistory,
        "slack_v0": traffic_observers.Slack,
        "neighbours_v0": traffic_observers.Neighbours,
        "thesis_timing_v0": traffic_observers.ThesisTiming,
        "thesis_position_v0": traffic_observers.ThesisPosition,
        "thesis_neighbours_v0": traffic_observers.ThesisNeighbours,
        "waypoints_v0": waypoints.RouteObserver,
    },
)
ACTIONS: Registry[type[Actions]] = Registry(
    "action space",
    "redair.actions",
    {
        "turn_v0": actions.Turn,
        "turn_steps_v0": actions.TurnSteps,
        "track_v0": actions.Track,
        "target_v0": actions.Target,
        "detour_v0": actions.Detour,
        "allot_v0": striking.Allot,
        "approach_v0": raiding.Approach,
        "meet_v0": guarding.Meet,
        "aim_v0": traffic_actions.Aim,
        "stretch_v0": traffic_actions.Stretch,
        "heading_change_v0": traffic_actions.HeadingChange,
        "left_or_right_v0": traffic_actions.LeftOrRight,
        "route_choice_v0": waypoints.RouteChoice,
    },
)
REWARDS: Registry[type[Reward]] = Registry(
    "reward",
    "redair.rewards",
    {
        "cover_v0": rewards.Cover,
        "closing_v0": rewards.Closing,
        "risk_v0": rewards.Risk,
        "excess_v0": rewards.Excess,
        "leaks_v0": rewards.Leaks,
        "none_v0": Reward,
        "punctual_v0": traffic_rewards.Punctual,
        "landing_error_v0": traffic_rewards.LandingError,
        "spacing_v0": traffic_rewards.Spacing,
        "loss_v0": traffic_rewards.Loss,
        "thesis_timing_v0": traffic_rewards.ThesisTiming,
        "thesis_duelling_timing_v0": traffic_rewards.ThesisDuellingTiming,
        "thesis_sequencing_v0": traffic_rewards.ThesisSequencing,
    },
)

_Made = TypeVar("_Made", bound=Settings)


class Named(BaseModel):
    """A registry key with its settings: `{name = "grid_v0", message = 3}`, or just the key."""

    model_config = ConfigDict(frozen=True, extra="allow")

    name: str

    @model_validator(mode="before")
    @classmethod
    def _bare_key(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value

    def make(self, registry: Registry[type[_Made]]) -> _Made:
        return registry[self.name].check(self.model_extra or {}, self.name)
