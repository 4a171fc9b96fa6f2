"""Commands that train and score policies."""

import re
import tomllib
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from redair.cli.console import (
    Force,
    Json,
    Seed,
    Settings,
    check_out,
    parse_preferences,
    print_json,
    print_table,
    printable,
)
from redair.sim.errors import InputError
from redair.sim.storage import write_whole

if TYPE_CHECKING:
    from redair.agents.evaluation.episodes import Episodes
    from redair.agents.evaluation.scores import Score
    from redair.agents.runtime import Model

Out = Annotated[Path, typer.Option(metavar="FILE.onnx", help="The policy file to write.")]
Seeds = Annotated[int, typer.Option(min=1, max=1000, help="This many, counting from --seed.")]
Sweep = Annotated[
    list[str] | None, typer.Option(metavar="KEY=A,B,...", help="One run for each value, or each combination.")
]
WorkerCount = Annotated[
    int | None, typer.Option("--workers", min=1, help="Runs at once. Otherwise: one for each core.")
]
Cluster = Annotated[str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster instead.")]
WORLD_MODEL, ADAPTIVE = "world-model", "adaptive-training"
ScenarioOption = Annotated[
    str | None, typer.Option(help="A scenario's name, a .toml file or a traffic file. Otherwise: the policy's own.")
]


def train(
    recipe: Annotated[str, typer.Argument(help=f"A shipped recipe's name, a .toml file, or {WORLD_MODEL}.")],
    out: Out,
    seed: Seed = 0,
    seeds: Seeds = 1,
    sweep: Sweep = None,
    rounds: Annotated[int | None, typer.Option(min=1, help="Instead of the recipe's budget.")] = None,
    logs: Annotated[Path, typer.Option(metavar="DIR", help="For TensorBoard and checkpoints.")] = Path("runs"),
    earlier: Annotated[
        Path | None, typer.Option(metavar="FILE.onnx", help="The policy that the recipe builds on, if you have it.")
    ] = None,
    rival_out: Annotated[
        Path | None, typer.Option(metavar="FILE.onnx", help="In a league: also write the other side.")
    ] = None,
    checkpoint_s: Annotated[float, typer.Option(min=0, help="Seconds between checkpoints.")] = 30,
    device: Annotated[str, typer.Option(help="Where the networks learn: cpu, cuda or cuda:N.")] = "cpu",
    workers: WorkerCount = None,
    cluster: Cluster = None,
    force: Force = False,
) -> None:
    """Train a policy from a recipe, and write its best checkpoint. Run it again to resume."""
    runs = list(product(_combinations(sweep), range(seed, seed + seeds)))
    labels = ["".join(f"-{key}={value}" for key, value in changes.items()) + f"-seed{each}" for changes, each in runs]
    outs = [out.with_stem(out.stem + re.sub(r"[^\w.=-]+", "_", label)) for label in labels] if len(runs) > 1 else [out]
    if len(runs) > 1 and (rival_out or recipe == WORLD_MODEL or len(set(outs)) < len(outs)):
        raise InputError(f"--rival-out and {WORLD_MODEL} are for one run, and a sweep's values must differ")
    for path in filter(None, [rival_out, *outs]):
        check_out(path, force or (len(runs) > 1 and not all(map(Path.exists, outs))))
    out.parent.mkdir(parents=True, exist_ok=True)
    if recipe == WORLD_MODEL:
        from redair.agents.world_training import ROUNDS, train_world_model

        write_whole(out, train_world_model(seed, rounds or ROUNDS), replace=force)
        return typer.echo(f"Wrote {out}")

    from redair.agents.recipe import find_recipe
    from redair.agents.runtime import Model
    from redair.agents.spread import Workers
    from redair.agents.training_job import Training
    from redair.cli.training import check_device, train_all, varied

    chosen, first = find_recipe(recipe), Model.load(earlier).data if earlier else None
    check_device(device, Workers(workers, cluster))
    if rival_out and not getattr(chosen, "rival", None):
        raise InputError(f"--rival-out needs a recipe with a rival, and {recipe} has none")
    jobs = {
        path: Training(
            recipe,
            varied(chosen, changes | ({"rounds": rounds} if rounds else {}), recipe),
            each,
            first,
            device,
            checkpoint_s,
        )
        for (changes, each), path in zip(runs, outs, strict=True)
    }
    for path in [] if force else filter(Path.exists, outs):
        typer.echo(f"Keeping {path}, which exists")
        del jobs[path]
    return train_all(list(jobs.values()), list(jobs), rival_out, logs, Workers(workers, cluster), force)


def evaluate(
    policy: Annotated[str, typer.Argument(help=f"A policy's name, a .onnx file, or {WORLD_MODEL}.")],
    episodes: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, help="Otherwise: 1,000, 200 of a strike, or 10 of a stream of arrivals."),
    ] = None,
    seed: Seed = 0,
    seeds: Seeds = 1,
    sweep: Sweep = None,
    scenario: ScenarioOption = None,
    settings: Settings = None,
    workers: WorkerCount = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Score a policy beside the baselines, on episodes that no training run sees. A sweep is over preferences."""
    from redair.agents.catalog import find_controller
    from redair.agents.evaluation.catalog import home_scenario
    from redair.agents.evaluation.episodes import Episodes
    from redair.agents.evaluation.job import Evaluation
    from redair.agents.runtime import Model
    from redair.agents.spread import Workers, spread
    from redair.sim.scenarios.catalog import find_scenario

    if policy == WORLD_MODEL:
        from redair.agents.evaluation.forecasts import score_world_model
        from redair.agents.world_model import WorldModel

        score = score_world_model(WorldModel(), episodes or 1000, seed)
        return _print(score, as_json, policy=policy, scenario="contested_defense", episodes=episodes or 1000, seed=seed)
    if policy.lower().endswith(".onnx") and (model := Model.load(Path(policy))).manifest.vectors:
        return _evaluate_outside(model, scenario, episodes or 1000, seed, as_json)
    controller, scores = find_controller(policy), {}
    chosen = find_scenario(scenario) if scenario else home_scenario(policy, controller)
    chosen.ids()  # A traffic file is read here, and not by each worker.
    swept = [
        parse_preferences([*(settings or ()), *(f"{key}={value}" for key, value in each.items())])
        for each in _combinations(sweep)
    ]
    jobs = [
        Evaluation(controller, Episodes(chosen, episodes or chosen.usual_episodes, each), preferences)
        for preferences, each in product(swept, range(seed, seed + seeds))
    ]
    spread(jobs, Workers(workers, cluster), lambda number, done: scores.update({number: done.result}))
    if len(jobs) == 1:
        return print_score(policy, jobs[0].episodes, scores[0], as_json)
    runs = [(job.episodes.seed, job.preferences, scores[number]) for number, job in enumerate(jobs)]
    if as_json:
        about = {"policy": policy, "scenario": chosen.name, "episodes": jobs[0].episodes.count}
        return print_json(
            about | {"runs": [{"seed": each, "preferences": given, **score.figures} for each, given, score in runs]}
        )
    rows = [
        [str(each), " ".join(f"{name}={value:g}" for name, value in given.items()), score.headline]
        for each, given, score in runs
    ]
    return print_table([["seed", "preferences", "score"], *rows], f"{policy} in {chosen.name}")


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
    check_out(out, force, ".png")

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

    check_out(out, force)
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
    trainees: Annotated[int, typer.Option(min=3, max=1000, help=f"Simulated, in {ADAPTIVE}.")] = 100,
    workers: WorkerCount = None,
    cluster: Cluster = None,
    as_json: Json = False,
) -> None:
    """Run the experiments of the paper and the thesis over several seeds, and draw their figures."""
    from redair.agents.paper.experiments import EXPERIMENTS, Budget, chosen
    from redair.agents.spread import Workers

    if experiment == ADAPTIVE:
        from redair.cli.adaptive_study import study

        return _print(
            study(trainees, episodes, Workers(workers, cluster)),
            as_json,
            policy="raider-league",
            scenario=ADAPTIVE,
            episodes=20 * trainees,
        )

    if experiment is None:
        rows = [[name, each.figures, ", ".join(each.recipes)] for name, each in EXPERIMENTS.items()]
        if as_json:
            return print_json({name: each.recipes for name, each in EXPERIMENTS.items()} | {ADAPTIVE: []})
        return print_table([["experiment", "figures", "recipes"], *rows, [ADAPTIVE, "paper, section 3", ""]])

    from redair.agents.paper.figures import draw_figures
    from redair.agents.paper.runs import run_all
    from redair.agents.paper.summary import summarise, tables

    recipes, budget = chosen(experiment), Budget(budget_s, seeds, episodes)
    results = run_all(recipes, budget, out, Workers(workers, cluster), lambda line: typer.echo(line, err=True))
    figures, summary = draw_figures(results, out), summarise(results)
    if as_json:
        return print_json({"budget_s": budget_s, "seeds": seeds, "figures": [str(each) for each in figures], **summary})
    for table in tables(summary):
        print_table(table, f"Mean ± standard deviation over {seeds} seeds, each of {budget_s:g} CPU s")
    return typer.echo("Drew " + ", ".join(map(str, figures)))


def _combinations(sweep: list[str] | None) -> list[dict[str, Any]]:
    axes = {}
    for text in sweep or ():
        key, _, values = text.partition("=")
        try:
            axes[key.strip()] = tomllib.loads(f"values = [{values}]")["values"]
        except tomllib.TOMLDecodeError:
            axes[key.strip()] = values.split(",")
        if not (key.strip() and values.strip()):
            raise InputError(f"--sweep is {text!r}; expected KEY=A,B,...")
    return [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]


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
