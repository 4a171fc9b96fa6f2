import os
import subprocess

from processes import eventually, free_port, running, server

from redair.bridges.client import Client, Unavailable


def test_the_example_builds_from_the_proto_alone_and_outlasts_a_restart_over_tls(program, redair, root, tmp_path):
    program("grpc_cpp_plugin")
    redair("proto", "wire")
    for arguments in (
        ["-S", root / "examples/cpp", "-B", "build", f"-DPROTO_DIR={tmp_path / 'wire'}"],
        ["--build", "build"],
    ):
        subprocess.run([program("cmake"), *arguments], check=True, capture_output=True, timeout=400)
    redair("secure", "keys", "--host", "localhost")
    address, environment = f"localhost:{free_port()}", os.environ | {"REDAIR_CREDENTIALS": "keys/simulator-1.toml"}
    with Client(address, credentials="keys/instructor-1.toml") as client:

        def exercise(after_s):
            return eventually(
                lambda: [each for each in client.exercises() if each.time_s > after_s], ignoring=Unavailable
            )[0]

        with (
            server(address, "--access", "keys") as (first, _),
            running("build/simulator", address, 20, env=environment) as simulator,
        ):
            exercise(1)
            client.tune("cpp", {"theta": 1})
            exercise(exercise(1).time_s + 8)
            first.kill()
            first.wait()
            with server(address, "--access", "keys"):
                assert exercise(1).teams[0].preferences["theta"] == 1
                assert simulator.wait(90) == 0
            assert simulator.stdout.read().startswith("Arrived after")
