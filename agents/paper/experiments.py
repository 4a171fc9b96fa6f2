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


EXPERIMENTS = {
    "defense": Experiment("8, 9", ("paper-defense-silent", COMMUNICATING, "paper-defense-hierarchical")),
    "attack": Experiment("11, 12, 13", ("paper-attack-low-level", "paper-attack-hierarchical", "paper-attack-near")),
    "risk": Experiment("14, 15, 16, 17", (*FIXED, TUNABLE)),
}


def chosen(name: str) -> tuple[str, ...]:
    """The recipes of one experiment or of all, or one recipe."""
    recipes = tuple(recipe for each in EXPERIMENTS.values() for recipe in each.recipes)
    choices = {"all": recipes} | {key: each.recipes for key, each in EXPERIMENTS.items()}
    choices |= {recipe: (recipe,) for recipe in recipes}
    if name not in choices:
        raise InputError(unknown("experiment", name, choices))
    return choices[name]
