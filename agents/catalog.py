"""Controllers by name: the shipped policies, the trees, and a user's policy files."""

from pathlib import Path

from redair.agents.policy import Policy
from redair.behavior_trees.catalog import TREES, find_tree
from redair.sim.controller import Controller
from redair.sim.errors import InputError, unknown

SHIPPED = Path(__file__).parent / "policies"


def policy_files(folder: Path) -> dict[str, Path]:
    """Each takes its file's name."""
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder")
    return {path.stem: path for path in sorted(folder.iterdir()) if path.suffix.lower() == ".onnx"}


def find_controller(name_or_path: str, files: bool = True) -> Controller:
    """Without `files`, it is only ever a name."""
    if files and name_or_path.lower().endswith(".onnx"):
        return Policy.load(Path(name_or_path))
    shipped = policy_files(SHIPPED)
    if name_or_path in shipped:
        return Policy.load(shipped[name_or_path])
    if name_or_path in TREES:
        return find_tree(name_or_path)
    raise InputError(unknown("policy", name_or_path, [*shipped, *TREES]))


def built_in_controllers() -> dict[str, Controller]:
    return {name: find_controller(name) for name in [*policy_files(SHIPPED), *TREES]}
