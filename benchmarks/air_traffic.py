"""The shipped air-traffic policies beside their baselines, as Markdown tables.

python benchmarks/air_traffic.py [timed] [formations] [sizes] [ticks] [rates] [hours] [spare] [tuning]
"""

from tables import Table, figures, heading, interval, row, run

from redair.agents.evaluation.delay import BASELINES
from redair.agents.evaluation.episodes import Episodes, InProcess
from redair.agents.evaluation.traffic_runs import run_traffic
from redair.behavior_trees import traffic_scripts
from redair.sim.scenarios.stream import ArrivalStream
from redair.sim.seeds import Purpose

TEAMS = ("sequencing", "sequencing-bicnet")
SIMULATORS: dict[str, Table] = {
    "1 s, no lag": {"tick_s": 1},
    "1 s, 2 s of lag": {"tick_s": 1, "lag_s": 2},
    "5 s ±30%, 0 to 2 s of lag": {"tick_s": 5, "tick_jitter": 0.3, "lag_s": (0, 2)},
    "15 s, no lag": {"tick_s": 15},
    "15 s, 2 s of lag": {"tick_s": 15, "lag_s": 2},
}
TIMED: dict[str, Table] = {
    "0 to 100 s, from SUGOL": {},
    "0 to 10 s, from SUGOL": {"to_lose_s": (0, 10)},
    "0 to 300 s, from any bearing and track": {"name": "timed_arrival_wide"},
    "The same, with 2 s of lag": {"name": "timed_arrival_wide", "lag_s": 2},
    "The same, from 3 to 10 NM": {"name": "timed_arrival_wide", "range_nm": (3, 10)},
}


def timed() -> None:
    heading("Time to lose", "`timed-arrival`: within 2 s", "Worst error, s", "`timed-dogleg`", "Worst error, s")
    for name, changes in TIMED.items():
        (ours,) = figures({"name": "timed_arrival"} | changes, 1000, ["timed-arrival"])
        cells = []
        for score in ours, ours["baselines"]["timed-dogleg"]:
            cells += [f"{score['success_rate']:.1%}", f"{max(score['latest_s'], -score['earliest_s']):.1f}"]
        row(name, *cells)


def _formations(title: str, cases: dict[str, Table], count: int) -> None:
    heading(title, "Policy", "Alone: success", "Over direct", "Guarded: losses", "Success", "Over direct", "Overridden")
    for name, changes in cases.items():
        scores = figures({"name": "sequencing"} | changes, count, TEAMS)
        direct = scores[0]["baselines"]["direct, guarded"] | {"unguarded": scores[0]["baselines"]["direct"]}
        for policy, score in zip((*TEAMS, "sequencing-direct"), (*scores, direct), strict=True):
            alone, guarded = (
                (f"{each['success_rate']:.2%}", f"{each['over_direct']:.1%}") for each in (score["unguarded"], score)
            )
            row(name, f"`{policy}`", *alone, score["losses"], *guarded, f"{score['overridden']:.2%}")
            name = ""


def formations() -> None:
    _formations("Starts", {"Mixed": {}, "All symmetric": {"symmetric": 1}}, 10_000)


def sizes() -> None:
    _formations(
        "Aircraft", {str(count): {"aircraft": count, "shapes": ["line", "grid"]} for count in range(2, 9)}, 1000
    )


def ticks() -> None:
    _formations("Ticks", SIMULATORS, 2000)


def _streams(title: str, cases: dict[str, tuple[Table, Table]], count: int) -> None:
    """Each episode is two hours of arrivals."""
    names = "`arrivals`", "`arrivals`, unguarded", *(f"`{each}`" for each in BASELINES)
    heading(title, "Policy", "Over the bound, s", "Landed", "Losses", "Wake violations", "Closest, NM", "Overridden")
    for name, (changes, preferences) in cases.items():
        (ours,) = figures({"name": "arrival_stream"} | changes, count, ["arrivals"], **preferences)
        name = f"{name} (bound: {ours['queue_bound_s']:.0f} s)"
        for policy, score in zip(names, (ours, ours["unguarded"], *ours["baselines"].values()), strict=True):
            safety = score["losses"], score["wake_violations"], f"{score['closest_m'] / 1852:.2f}"
            delay = interval(score, "over_bound_s", "+.1f")
            row(name, policy, delay, f"{score['landed']:.2%}", *safety, f"{score['overridden']:.2%}")
            name = ""


def rates() -> None:
    _streams("An hour", {str(rate): ({"per_hour": rate}, {}) for rate in (20, 28, 36, 40)}, 100)


def hours() -> None:
    _streams("Ticks", {name: (changes, {}) for name, changes in SIMULATORS.items()}, 100)


def spare() -> None:
    _streams("`spare_nm`", {f"{nm:g}": ({}, {"spare_nm": nm}) for nm in (0.5, 1, 2)}, 25)


def tuning() -> None:
    """The baselines' settings are chosen on selection episodes, as a checkpoint is."""
    episodes = Episodes(ArrivalStream(per_hour=40), 60, 0, Purpose.SELECTION)
    tried = {traffic_scripts.first_come: (10, 20, 40, 60, 120, 200), traffic_scripts.point_merge: (25, 35, 45, 52, 58)}
    heading("Baseline", "Setting", "Over the bound, s", "Losses and wake violations")
    for script, settings in tried.items():
        for setting in settings:
            flown = run_traffic(episodes, InProcess(script(setting)), {}).outcome
            faults = flown.losses.sum() + (flown.wake_spare_s() < 0).sum()
            row(script.__name__, setting, f"{(flown.delay_s - flown.queue_bound_s()).mean():+.2f}", faults)


if __name__ == "__main__":
    run({each.__name__: each for each in (timed, formations, sizes, ticks, rates, hours, spare, tuning)})
