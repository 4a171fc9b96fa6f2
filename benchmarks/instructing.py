"""What watching, previewing and recording cost a simulator, and what a long recording costs its debrief."""

import re
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path
from shutil import which

import numpy as np
from pictures import episode, opening
from playwright.sync_api import sync_playwright
from tables import heading, row, run

from redair.agents.catalog import find_controller
from redair.bridges.client import Client
from redair.bridges.live import frames
from redair.bridges.spawn import spawned, spawned_server
from redair.proto import redair_pb2 as pb
from redair.proto.ticks import Picture, read_tick
from redair.server.exercise import Exercise
from redair.server.recording.writer import Recorder

# A child's ru_maxrss starts at its parent's.
WITH_PEAK = """import atexit, redair.cli.main
atexit.register(lambda: print(open("/proc/self/status").read()))
redair.cli.main.main()"""
FRAMES_A_SECOND = """new Promise(done => {
  let frames = 0;
  const start = performance.now();
  const count = () => performance.now() - start > 3000 ? done(frames / 3) : (frames++, requestAnimationFrame(count));
  count();
})"""


def ticks_ms(exercise, requests, seconds=6):
    times = []
    for request, _ in zip(requests[: 60 * seconds], frames(60), strict=False):
        start_s = time.perf_counter()
        exercise.send(request)
        exercise.receive()
        times.append(1000 * (time.perf_counter() - start_s))
    return [f"{each:.1f}" for each in np.percentile(times[5:], [50, 99])]


def beside(work, measure):
    stopping = threading.Event()
    thread = threading.Thread(target=lambda: [work() for _ in iter(stopping.is_set, True)])
    thread.start()
    try:
        return measure()
    finally:
        stopping.set()
        thread.join()


def station():
    requests = episode("team_strike", "strike-team", 1 / 60, 360, 18)
    heading(f"{len(requests[0].tick.entities)} entities at 60 Hz", "p50, ms", "p99, ms")
    with (
        tempfile.TemporaryDirectory() as folder,
        spawned_server() as address,
        Client(address, 30) as client,
        sync_playwright() as playwright,
    ):
        with spawned_server(record=Path(folder)) as other, Client(other) as recorded:
            row("Recorded", *ticks_ms(recorded.open(opening("strike-team", 18).open.teams), requests))
        exercise, previews_ms = client.open(opening("strike-team", 18).open.teams), []

        def preview():
            start_s = time.perf_counter()
            client.preview(exercise.name, {"theta": np.random.default_rng().uniform(0.5, 1)}, team="blue.0")
            previews_ms.append(1000 * (time.perf_counter() - start_s))

        row("Alone", *ticks_ms(exercise, requests))
        preview()
        row("With previews, one after another", *beside(preview, lambda: ticks_ms(exercise, requests)))
        with spawned("station", "--listen=127.0.0.1:0", f"--server={address}") as url:
            page = playwright.chromium.launch(executable_path=which("chromium"), args=["--no-proxy-server"]).new_page(
                viewport={"width": 1920, "height": 1080}
            )
            page.goto(url())
            page.get_by_label("blue.0 theta").wait_for()
            rate = beside(lambda: ticks_ms(exercise, requests, 1), lambda: page.evaluate(FRAMES_A_SECOND))
            row("With a browser on the same machine", *ticks_ms(exercise, requests))
            session = page.context.new_cdp_session(page)
            session.send("Debugger.enable"), session.send("Debugger.pause")
            row("With that browser stalled", *ticks_ms(exercise, requests))
        print(f"The page drew {rate:.0f} frames a second")
        print(f"A team's preview: median {np.median(previews_ms[1:]):.0f} ms, longest {max(previews_ms[1:]):.0f} ms")
        with client.open(opening("risk-tunable").open.teams) as lone:
            lone.send(episode("risk_aware_attack", "risk-tunable", 1, 1)[0]), lone.receive()
            start_s = time.perf_counter()
            [client.preview(lone.name, {"theta": each}) for each in np.linspace(0.5, 1, 20)]
            print(f"One aircraft's preview: {50 * (time.perf_counter() - start_s):.0f} ms")


def fairness():
    small, huge = (
        episode("coordinated_attack", "attack-maddpg", 1 / 60, 360),
        episode("coordinated_attack", "attack-maddpg", 1, 3, 2500, aircraft=4, targets=4),
    )
    heading("Three aircraft at 60 Hz", "p50, ms", "p99, ms")
    with spawned_server() as address, Client(address, 60) as client:
        exercise, other = (
            client.open(opening("attack-maddpg").open.teams),
            client.open(opening("attack-maddpg", 2500).open.teams),
        )
        row("Alone", *ticks_ms(exercise, small))
        row(
            "Beside 20,000 entities, ticked without a pause",
            *beside(lambda: [(other.send(each), other.receive()) for each in huge], lambda: ticks_ms(exercise, small)),
        )


def recording(hours=2):
    """Twenty aircraft, each of which turns, climbs and changes speed on every tick."""
    tick, rng = pb.Tick(time_s=0), np.random.default_rng(0)
    for number in range(20):
        tick.entities.add(
            id=f"jet-{number}", kind=pb.KIND_AIRCRAFT, side=1 + number % 2, team="all", geodetic=pb.Geodetic()
        )
    first, exercise, phases = read_tick(tick), Exercise("long"), rng.uniform(0, 6, 20)
    exercise.set_teams([pb.Team(name="all", policy="script")], {"script": find_controller("defense-trainee")})
    with tempfile.TemporaryDirectory() as folder:
        exercise.recorder, numbers = Recorder(Path(folder), "long", exercise.run_id), first.numbers.copy()
        numbers[:, :2] = rng.uniform(-0.3, 0.3, (20, 2)) + np.array([5, 52])
        for step in range(round(hours * 3600 * 60)):
            numbers, swing = numbers.copy(), np.sin(step / 2000 + phases)
            numbers[:, 2], numbers[:, 3], numbers[:, 4] = (
                6000 + 500 * swing,
                (numbers[:, 3] + (2 + swing) / 60) % 360,
                250 + 20 * swing,
            )
            tracks = np.radians(numbers[:, 3])
            numbers[:, 0] += numbers[:, 4] * np.sin(tracks) / (60 * 68_460)
            numbers[:, 1] += numbers[:, 4] * np.cos(tracks) / (60 * 111_200)
            exercise.answer(Picture(step / 60, 0, "geodetic", first.labels, numbers, {}))
            if step % 30 == 29:
                exercise.recorder.write()
        exercise.recorder.write(finish=True)
        path, start_s = exercise.recorder.path, time.monotonic()
        outputs = [f"--{kind}={folder}/out.{kind}" for kind in ("html", "acmi", "csv")]
        said = subprocess.check_output([sys.executable, "-c", WITH_PEAK, "debrief", path, *outputs], text=True)
        peak_mb = int(re.search(r"VmHWM:\s*(\d+)", said)[1]) / 1000
        print(f"{path.stat().st_size / 1e6:.0f} MB on disk")
        print(f"The debrief took {time.monotonic() - start_s:.0f} s and {peak_mb:.0f} MB")


if __name__ == "__main__":
    run({"station": station, "fairness": fairness, "recording": recording})
