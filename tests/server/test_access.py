"""One secured server, with its station, which is then asked to stop."""

import ssl
import subprocess
import tomllib
import urllib.request
from pathlib import Path
from types import SimpleNamespace
from urllib.error import HTTPError

import grpc
import pytest
from entities import STRIKE, team
from processes import REDAIR, server

from redair.bridges.client import Client, Exercise, Refused, Unavailable
from redair.server.recording.reader import Recording


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("secured")
    subprocess.run([*REDAIR, "secure", folder / "keys", "--host", "redair.test"], check=True, capture_output=True)
    options = "--access", folder / "keys", "--record", folder / "kept", "--station", "127.0.0.1:0"
    with (
        (folder / "log").open("w") as log,
        server("127.0.0.1:0", *options, station=True, stderr=log) as (process, address),
    ):
        yield SimpleNamespace(
            folder=folder,
            process=process,
            address=address,
            url=process.stdout.readline().split()[-1],
            client=lambda holder: Client(address, credentials=folder / f"keys/{holder}.toml"),
            token=lambda holder: tomllib.loads((folder / f"keys/{holder}.toml").read_text())["token"],
        )


def refused(call, code):
    with pytest.raises(Refused) as refusal:
        call()
    assert refusal.value.code == grpc.StatusCode[code]


def test_a_simulator_neither_instructs_nor_touches_anothers_exercise(secured):
    with (
        secured.client("simulator-1") as one,
        secured.client("simulator-2") as other,
        secured.client("instructor-1") as instructor,
    ):
        exercise = one.open([team("risk-tunable")], "mine")
        exercise.tick(0, STRIKE)
        for call in (
            one.exercises,
            one.metrics,
            one.presets,
            lambda: one.tune("mine", {"theta": 1}),
            lambda: one.instruct("mine", hold=True),
        ):
            refused(call, "PERMISSION_DENIED")
        for call in (
            lambda: next(one.watch("mine")),
            lambda: one.preview("mine", {"theta": 1}),
            lambda: one.forecast("mine"),
        ):
            refused(call, "PERMISSION_DENIED")
        exercise._drop()
        refused(lambda: other.open([], "mine"), "ALREADY_EXISTS")
        thief = Exercise(other, [], "", connect=False)
        thief._token = exercise._token
        refused(lambda: thief.tick(1, STRIKE), "PERMISSION_DENIED")
        instructor.tune("mine", {"theta": 1})
        assert exercise.tick(1, STRIKE).teams[0].preferences["theta"] == 1


def test_no_tls_a_wrong_token_or_another_authority_gets_nowhere(secured, redair, tmp_path):
    Path("forged.toml").write_text(
        (secured.folder / "keys/instructor-1.toml").read_text().replace(secured.token("instructor-1"), "guess")
    )
    assert "not one of this server's" in redair(
        "exercises", "--server", secured.address, "--credentials", "forged.toml", fails=True
    )
    redair("secure", "other", "--host", "localhost")
    for credentials in "", tmp_path / "other/instructor-1.toml":
        with Client(secured.address, 2, credentials) as client, pytest.raises(Unavailable):
            client.policies()
    assert "is not empty" in redair("secure", "other", "--host", "localhost", fails=True)
    assert {path.stat().st_mode & 0o077 for path in Path("other").rglob("*.*")} == {0}


def test_the_station_speaks_tls_and_needs_an_instructors_token(secured):
    trust = ssl.create_default_context(cafile=secured.folder / "keys/server/authority.pem")
    trust.verify_flags |= ssl.VERIFY_X509_STRICT
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}), urllib.request.HTTPSHandler(context=trust))

    def metrics(token):
        return (
            opener.open(urllib.request.Request(secured.url + "metrics", headers={"Authorization": f"Bearer {token}"}))
            .read()
            .decode()
        )

    for token in "", secured.token("simulator-1"):
        with pytest.raises(HTTPError, match="401"):
            metrics(token)
    assert 'redair_refusals_total{code="PERMISSION_DENIED"}' in metrics(secured.token("instructor-1"))


def test_the_page_asks_for_the_instructors_file(secured, browser):
    with secured.client("simulator-1") as client, client.open([team("risk-tunable")], "guarded") as exercise:
        exercise.tick(0, STRIKE)
        page = browser.new_page(ignore_https_errors=True)
        page.goto(secured.url + "#exercise=guarded")
        page.locator("#login[open]").wait_for()
        assert "guarded" not in page.inner_text("nav")
        page.set_input_files("#credentials", secured.folder / "keys/instructor-1.toml")
        page.get_by_role("button", name="guarded").wait_for()
        page.close()


def test_sigterm_closes_the_recordings_and_no_secret_is_left_anywhere(secured):
    with secured.client("simulator-1") as client:
        exercise = client.open([team("risk-tunable")], "last")
        exercise.tick(0, STRIKE)
        secured.process.terminate()
        assert secured.process.wait(30) == 0
    recordings = [Recording(path) for path in (secured.folder / "kept").iterdir()]
    assert all(list(each) and each.whole for each in recordings)
    assert "last" in {each.exercise for each in recordings}
    left = b"".join(
        path.read_bytes()
        for path in [secured.folder / "log", *(each.path for each in recordings), *secured.folder.glob("keys/server/*")]
    )
    assert b'"caller": "simulator-1"' in left
    assert [
        each
        for each in (secured.token("simulator-1"), secured.token("instructor-1"), exercise._token)
        if each.encode() in left
    ] == []


@pytest.mark.parametrize(
    "arguments", ["serve --listen 0.0.0.0:0", "serve --station 0.0.0.0:0", "station --listen [::]:0"]
)
def test_any_address_but_loopback_needs_access(redair, arguments):
    assert "needs TLS and tokens" in redair(*arguments.split(), fails=True)
