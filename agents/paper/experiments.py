"""Which recipes make up each experiment."""

from dataclasses import dataclass

from redair.sim.errors import InputError, unknown

FIXED_THETAS = (0.75, 0.85, 0.95)
FIXED = tuple(f"paper-risk-fixed-{round(100 * theta)}" for theta in FIXED_THETAS)
TUNABLE = "paper-risk-tunable"
COMMUNICATING = "paper-defense-communicating"


@dataclass(frozen=True)
class Experiment:
    figures: str
    recipes: tuple[str, ...]


@dataclass(frozen=True)
class Budget:
    cpu_s: float
    """Of learning, for each run. A run ends sooner if it reaches the paper's own length."""
    seeds: int
    episodes: int


_PAPER = {
    "defense": Experiment("paper 8, 9", ("paper-defense-silent", COMMUNICATING, "paper-defense-hierarchical")),
    "attack": Experiment(
        "paper 11, 12, 13", ("paper-attack-low-level", "paper-attack-hierarchical", "paper-attack-near")
    ),
    "risk": Experiment("paper 14, 15, 16, 17", (*FIXED, TUNABLE)),
}
_THESIS = {
    "timed": Experiment("thesis 7, 10", ("paper-timed-dqn", "paper-timed-duelling")),
    "a": Experiment("thesis 12, 13", ("paper-a-sparse", "paper-a-shaped")),
    "b": Experiment("thesis 14, 15", ("paper-b", "paper-b-fast-target")),
    "c": Experiment("thesis 16", ("paper-c", "paper-c-fast-target", "paper-c-ppo")),
    "conflict": Experiment("thesis 4-1", ("paper-conflict",)),
    "route": Experiment("thesis 4-18", ("paper-route-selection",)),
}
EXPERIMENTS = _PAPER | _THESIS


def chosen(name: str) -> tuple[str, ...]:
    """The recipes of all experiments, of one source's, or of one. Or one recipe."""
    groups = {"all": EXPERIMENTS, "paper": _PAPER, "thesis": _THESIS} | {
        key: {key: each} for key, each in EXPERIMENTS.items()
    }
    choices = {
        key: tuple(recipe for each in group.values() for recipe in each.recipes) for key, group in groups.items()
    }
    choices |= {recipe: (recipe,) for recipe in choices["all"]}
    if name not in choices:
        raise InputError(unknown("experiment", name, choices))
    return choices[name]
