"""Strict mypy on the source. It cannot follow the mapping of folders to `redair.*`, so it checks a copy."""

import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

root = Path(__file__).parent.parent
settings, copy = root / "pyproject.toml", root / "build" / "typecheck"
shutil.rmtree(copy / "redair", ignore_errors=True)
for folder in tomllib.loads(settings.read_text())["tool"]["setuptools"]["package-dir"].values():
    shutil.copytree(root / folder, copy / "redair" / folder, ignore=shutil.ignore_patterns("__pycache__"))
sys.exit(subprocess.call([sys.executable, "-m", "mypy", "--config-file", settings, "redair"], cwd=copy))
