"""The shipped air-combat policies under other simulators' conditions, as Markdown tables.

python benchmarks/robustness.py [defense] [attack] [defense-sizes] [attack-sizes] [risk]
"""

from tables import Table, figures, heading, percent, row, run

SIMULATORS: dict[str, Table] = {
    "1 s ticks at 250 m/s": {},
    "60 Hz, ±30% jitter": {"tick_s": 1 / 60, "tick_jitter": 0.3},
    "A tick every 2 s, ±30% jitter": {"tick_s": 2, "tick_jitter": 0.3},
    "Turn lag of 1.5 s": {"lag_s": 1.5},
    "180 m/s": {"speed_mps": 180},
    "320 m/s": {"speed_mps": 320},
    "100 m of position noise": {"position_noise_m": 100},
    "2 s ticks, lag, noise and 180 to 320 m/s at once": {
        "tick_s": 2,
        "tick_jitter": 0.3,
        "lag_s": 1.5,
        "position_noise_m": 100,
        "speed_mps": (180, 320),
    },
}
TEAMS: dict[str, Table] = {
    "One member lost at 120 s": {"lost_at_s": 120},
    "One member joins at 120 s": {"joins_at_s": 120},
    "One member is a trainee": {"trainees": 1},
}
DETECTION_KM = (60, 40)


def conditions(mission: str) -> None:
    policies, home = (f"{mission}-maddpg", f"{mission}-hierarchical"), {"name": f"coordinated_{mission}"}
    heading("Gap closed, % (reversals a minute)", *(f"`{each}`" for each in policies), "Re-matching")
    for name, changes in (SIMULATORS | TEAMS).items():
        scores = figures(home | changes, 200 if changes.get("tick_s", 1) < 1 else 1000, policies)
        scores.append(scores[0]["baselines"]["rematching"])
        row(name, *(f"{percent(each, 'gap_closed', '.0f')} ({each['reversals_per_minute']:.2f})" for each in scores))
    heading("Cost over re-matching, which sees everything, %", *(f"`{each}`" for each in policies))
    for range_km in DETECTION_KM:
        scores = figures(home, 1000, policies, detection_km=range_km)
        row(f"`detection_km={range_km}`", *(percent(each, "over_rematching", "+.1f") for each in scores))


def sizes(mission: str) -> None:
    """Gap closed where it is defined, in bold. Elsewhere, cost over re-matching."""
    policies, counts = (f"{mission}-maddpg", f"{mission}-hierarchical"), range(1, 9)
    heading("Aircraft \\ targets", *counts)
    for aircraft in counts:
        cells = []
        for targets in counts:
            table = {"name": f"coordinated_{mission}", "aircraft": aircraft, "targets": targets}
            scores = figures(table, 200, policies)
            if scores[0]["gap_closed"] is None:
                cells.append(" / ".join(f"{100 * each['over_rematching']:+.1f}" for each in scores))
            else:
                cells.append("**" + " / ".join(f"{100 * each['gap_closed']:.0f}" for each in scores) + "**")
        row(aircraft, *cells)


def risk() -> None:
    heading("`risk-tunable`", "Mean regret, %", "At the worst θ, %", "Reached, %", "Reversals a minute")
    for name, changes in SIMULATORS.items():
        count = 50 if changes.get("tick_s", 1) < 1 else 200
        (score,) = figures({"name": "threat_field"} | changes, count, ["risk-tunable"])
        worst, reached = (f"{100 * score[key]:.2f}" for key in ("worst_regret", "reached"))
        row(name, percent(score, "regret", ".2f"), worst, reached, f"{score['reversals_per_minute']:.2f}")


SECTIONS = {
    "defense": lambda: conditions("defense"),
    "attack": lambda: conditions("attack"),
    "defense-sizes": lambda: sizes("defense"),
    "attack-sizes": lambda: sizes("attack"),
    "risk": risk,
}

if __name__ == "__main__":
    run(SECTIONS)
