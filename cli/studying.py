"""Commands that train and score policies."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redair.cli.console import Json, Seed, Settings, parse_preferences, print_json, print_table, printable
from redair.sim.errors import InputError
from redair.sim.storage import write_whole

if TYPE_CHECKING:
    from redair.agents.evaluation.episodes import Episodes
    from redair.agents.evaluation.scores import Score
    from redair.agents.runtime import Model

Out = Annotated[Path, typer.Option(metavar="FILE.onnx", help="The policy file to write.")]
Force = Annotated[bool, typer.Option("--force", help="Replace the file if it exists.")]
ScenarioOption = Annotated[
    str | None, typer.Option(help="A scenario's name, a .toml file or a traffic file. Otherwise: the policy's own.")
]


def train(
    recipe: Annotated[str, typer.Argument(help="A shipped recipe's name, or a .toml file.")],
    out: Out,
    seed: Seed = 0,
    rounds: Annotated[int | None, typer.Option(min=1, help="Instead of the recipe's budget.")] = None,
    logs: Annotated[Path, typer.Option(metavar="DIR", help="For TensorBoard.")] = Path("runs"),
    earlier: Annotated[
        Path | None, typer.Option(metavar="FILE.onnx", help="The policy that the recipe builds on, if you have it.")
    ] = None,
    force: Force = False,
) -> None:
    """Train a policy from a recipe, and write its best checkpoint."""
    _check_out(out, force)

    from redair.agents.recipe import find_recipe
    from redair.agents.runtime import Model
    from redair.cli.progress import train_with_progress

    chosen = find_recipe(recipe)
    chosen = chosen.model_copy(update={"rounds": rounds or chosen.rounds})
    out.parent.mkdir(parents=True, exist_ok=True)
    best = train_with_progress(
        chosen, seed, logs / f"{out.stem}-seed{seed}", recipe, Model.load(earlier).data if earlier else None
    )
    write_whole(out, best.data)
    typer.echo(f"Wrote {out}: {best.score.headline} on the selection episodes. Next: redair evaluate {out}")


def evaluate(
    policy: Annotated[str, typer.Argument(help="A policy's name, or a .onnx file.")],
    episodes: Annotated[
        int | None, typer.Option(min=1, max=100_000, help="Otherwise: 1,000, or 10 of a stream of arrivals.")
    ] = None,
    seed: Seed = 0,
    scenario: ScenarioOption = None,
    settings: Settings = None,
    as_json: Json = False,
) -> None:
    """Score a policy beside the baselines, on episodes that no training run sees."""
    from redair.agents.catalog import find_controller
    from redair.agents.evaluation.catalog import home_scenario, scorer
    from redair.agents.evaluation.episodes import Episodes, InProcess
    from redair.agents.runtime import Model
    from redair.sim.scenarios.catalog import find_scenario

    if policy.lower().endswith(".onnx") and (model := Model.load(Path(policy))).manifest.vectors:
        return _evaluate_outside(model, scenario, episodes or 1000, seed, as_json)
    controller = find_controller(policy)
    chosen = find_scenario(scenario) if scenario else home_scenario(policy, controller)
    flown = Episodes(chosen, episodes or chosen.usual_episodes, seed)
    return print_score(policy, flown, scorer(flown).score(InProcess(controller), parse_preferences(settings)), as_json)


def _evaluate_outside(model: "Model", recipe_file: str | None, episodes: int, seed: int, as_json: bool) -> None:
    """The module to import comes from the user's recipe, never from the policy file."""
    from redair.agents.recipe import OutsideRecipe, find_recipe
    from redair.sim.seeds import Purpose

    recipe = find_recipe(recipe_file) if recipe_file else None
    if not isinstance(recipe, OutsideRecipe):
        raise InputError(f"{model.where} is from an outside environment; give its recipe with --scenario RECIPE.toml")
    score = recipe.judge(episodes, seed, Purpose.EVALUATION)(model)
    _print(score, as_json, policy=model.where, scenario=recipe.environment.module, episodes=episodes, seed=seed)


def draw(
    policy: Annotated[str, typer.Argument(help="A policy's name, or a .onnx file.")],
    out: Annotated[Path, typer.Option(metavar="FILE.png", help="The picture to write.")],
    scenario: ScenarioOption = None,
    seed: Seed = 0,
    settings: Settings = None,
    force: Force = False,
) -> None:
    """Draw one episode's tracks. Air traffic also gets its landings, and sequencing the policy's heat map."""
    _check_out(out, force, ".png")

    from redair.agents.catalog import find_controller
    from redair.agents.evaluation.catalog import home_scenario
    from redair.agents.evaluation.episodes import Episodes
    from redair.agents.evaluation.pictures import picture
    from redair.envs.drawing import write_figure
    from redair.sim.scenarios.catalog import find_scenario

    controller = find_controller(policy)
    episodes = Episodes(find_scenario(scenario) if scenario else home_scenario(policy, controller), 1, seed)
    write_figure(picture(episodes, controller, parse_preferences(settings)), out)
    typer.echo(f"Drew {out}")


def mix(
    policies: Annotated[
        list[str], typer.Argument(metavar="FILE.onnx[=WEIGHT]...", help="Policies with one observer and action space.")
    ],
    out: Out,
    force: Force = False,
) -> None:
    """Make a stochastic mixture: a policy that draws one of these for each episode."""
    from redair.agents.mixture import mix_policies
    from redair.agents.runtime import Model

    _check_out(out, force)
    parts = []
    for policy in policies:
        name, _, weight = (policy, "", "1") if policy.lower().endswith(".onnx") else policy.rpartition("=")
        parts.append((Model.load(Path(name or policy)), parse_preferences([f"weight={weight}"])["weight"]))
    write_whole(out, mix_policies(parts))
    typer.echo(f"Wrote {out}")


def tree(
    name: Annotated[str, typer.Argument(help="A served tree's name, such as raider-tree.")],
    dot: Annotated[bool, typer.Option("--dot", help="Print Graphviz source instead.")] = False,
) -> None:
    """Draw a behaviour tree."""
    from py_trees import display

    from redair.behavior_trees.catalog import TREES
    from redair.behavior_trees.controller import TreeController

    if not isinstance(controller := TREES[name](), TreeController):
        raise InputError(f"{name} is a script, not a tree")
    root = controller.tree.root
    typer.echo(display.dot_tree(root).to_string() if dot else display.ascii_tree(root), nl=False)


def reproduce(
    experiment: Annotated[
        str | None, typer.Argument(help="One experiment, or `paper`, `thesis` or `all`. Otherwise: list them.")
    ] = None,
    budget_s: Annotated[float, typer.Option("--budget", min=0.1, help="CPU seconds of learning for each run.")] = 120,
    seeds: Annotated[int, typer.Option(min=1, max=100)] = 5,
    episodes: Annotated[int, typer.Option(min=2, max=100_000, help="Unseen episodes behind each score.")] = 200,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Finished runs here are not run again.")] = Path(
        "runs/paper"
    ),
    workers: Annotated[int | None, typer.Option(min=1, help="Runs at once. Otherwise: one for each core.")] = None,
    as_json: Json = False,
) -> None:
    """Run the experiments of the paper and the thesis over several seeds, and draw their figures."""
    from redair.agents.paper.experiments import EXPERIMENTS, Budget, chosen

    if experiment is None:
        rows = [[name, each.figures, ", ".join(each.recipes)] for name, each in EXPERIMENTS.items()]
        if as_json:
            return print_json({name: each.recipes for name, each in EXPERIMENTS.items()})
        return print_table([["experiment", "figures", "recipes"], *rows])

    from redair.agents.paper.figures import draw_figures
    from redair.agents.paper.runs import run_all
    from redair.agents.paper.summary import summarise, tables

    recipes, budget = chosen(experiment), Budget(budget_s, seeds, episodes)
    results = run_all(recipes, budget, out, workers, lambda line: typer.echo(line, err=True))
    figures, summary = draw_figures(results, out), summarise(results)
    if as_json:
        return print_json({"budget_s": budget_s, "seeds": seeds, "figures": [str(each) for each in figures], **summary})
    for table in tables(summary):
        print_table(table, f"Mean ± standard deviation over {seeds} seeds, each of {budget_s:g} CPU s")
    return typer.echo("Drew " + ", ".join(map(str, figures)))


def _check_out(out: Path, force: bool, suffix: str = ".onnx") -> None:
    if out.suffix.lower() != suffix:
        raise InputError(f"--out is {out}; expected a name that ends in {suffix}")
    if out.exists() and not force:
        raise InputError(f"{out} exists; add --force to replace it")


def print_score(policy: str, episodes: "Episodes", score: "Score", as_json: bool, **more: Any) -> None:
    _print(
        score,
        as_json,
        policy=policy,
        scenario=episodes.scenario.name,
        episodes=episodes.count,
        seed=episodes.seed,
        **more,
    )


def _print(score: "Score", as_json: bool, **about: Any) -> None:
    if as_json:
        print_json(about | score.figures)
    else:
        flown = f"{about['episodes']:,} episodes, with 95% intervals" if about["episodes"] > 1 else "one episode"
        print_table(score.table, f"{about['policy']} in {about['scenario']}, {flown}: {score.headline}")
        for remark in score.remarks:
            typer.echo(printable(remark))
