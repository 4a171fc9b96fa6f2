import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import structlog
from hypothesis import settings

from redair.bridges.client import Client
from redair.bridges.spawn import spawned_server

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def data_folder(tmp_path_factory):
    """Presets and trainees' records go here, and never to the user's own."""
    os.environ["REDAIR_DATA"] = str(folder := tmp_path_factory.mktemp("data"))
    os.environ.pop("REDAIR_CREDENTIALS", None)
    return folder


@pytest.fixture(scope="session")
def root():
    return Path(__file__).parent.parent


@pytest.fixture(scope="session")
def policies_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("policies")


@pytest.fixture(scope="session")
def address(policies_folder, recordings):
    """Of a real server in another process, which also serves `policies_folder` and records every exercise."""
    with spawned_server(policies_folder, recordings) as address:
        yield address


@pytest.fixture
def client(address):
    with Client(address, timeout_s=30) as client:
        yield client


@pytest.fixture
def redair(monkeypatch, capsys, tmp_path):
    """Runs the command in this process, in an empty folder. Gives its output, or its error with `fails`."""
    from redair.cli.main import main

    def run(*arguments, fails=False):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["redair", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        assert bool(stop.value.code) == fails, (stop.value.code, capsys.readouterr())
        return str(stop.value.code) if fails else capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    yield run
    structlog.reset_defaults()  # The command pointed its log at this test's captured output.


@pytest.fixture
def python(tmp_path):
    """Runs Python in another process, in an empty folder, and gives its output."""

    def run(*arguments, **options):
        done = subprocess.run(
            [sys.executable, *map(str, arguments)], cwd=tmp_path, capture_output=True, text=True, timeout=200, **options
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    return run


@pytest.fixture(scope="session")
def program():
    """Finds an outside program. A laptop may lack it, but CI may not."""

    def find(name):
        if not (path := shutil.which(name, path=os.environ["PATH"] + os.pathsep + "/usr/sbin")):
            (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
        return path

    return find


@pytest.fixture(scope="session")
def recordings(tmp_path_factory):
    return tmp_path_factory.mktemp("recordings")


@pytest.fixture(scope="module")
def browser(program):
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield (chromium := playwright.chromium.launch(executable_path=program("chromium"), args=["--no-proxy-server"]))
        chromium.close()
