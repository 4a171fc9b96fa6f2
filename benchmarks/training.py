"""Stepping and learning beside other libraries, turn and turn about, each on one thread."""

import math
import subprocess
import time
from functools import partial
from pathlib import Path

import numpy as np
import torch
from goals import GAP, MADDPG_GAP, REGRET, Stopwatch, flat_env
from tables import heading, row, run

from redair.agents.learners.dqn import Dqn
from redair.agents.learners.maddpg import Maddpg
from redair.agents.networks.mlp import Mlp
from redair.agents.runtime import Model
from redair.agents.training import Run
from redair.envs import coordinated_attack_v0, coordinated_defense_v0, risk_aware_attack_v0
from redair.envs.parallel import SingleAgent
from redair.envs.parts import Choice
from redair.sim.builtin import BuiltinSimulator
from redair.sim.scenarios.formations import Sequencing

HERE, TURNS, SEEDS = Path(__file__).parent, 3, (11, 12, 13)
LIMIT_S = 180
"""A peer is stopped after this much learning."""


def peer(*arguments):
    command = [HERE.parent / ".peers/main/bin/python", HERE / "peers/trainers.py", *map(str, arguments)]
    return float(subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()[-1])


def each_second(step, count, per_step=1):
    step()
    start_s = time.process_time()
    for _ in range(count):
        step()
    return per_step * count / (time.process_time() - start_s)


def compare(work, name, ours, theirs, turns=TURNS):
    """`ours` has a function for each row."""
    rates = np.median([[*(each() for each in ours.values()), theirs()] for _ in range(turns)], axis=0)
    for words, rate in zip(ours, rates, strict=False):
        row(work + words, f"{rate:,.0f}", name, f"{rates[-1]:,.0f}", f"{rate / rates[-1]:,.1f}x")


def batched(module, worlds):
    task, rng = module.batched(worlds, 0), np.random.default_rng(0)
    shape = 600, worlds, task.members
    actions = iter(
        rng.integers(task.space.size, size=shape)
        if isinstance(task.space, Choice)
        else rng.uniform(-1, 1, (*shape, task.space.size))
    )
    return each_second(lambda: task.reset(np.flatnonzero(task.step(next(actions)).over)), 599, worlds)


def one_world(env):
    env.reset(seed=0)
    actions = {agent: env.action_space(agent).sample() for agent in env.agents}
    return each_second(lambda: env.step(actions) if env.agents else env.reset(), 3000)


def bluesky():
    import bluesky as bs
    from bluesky.core import simtime

    from redair.bridges.bluesky.headless import BlueSkySimulator

    BlueSkySimulator(Sequencing(shapes=["diamond"]), 1, np.random.default_rng(0)).advance(1)
    simtime.setdt(1.0)
    return each_second(bs.sim.step, 600)


def airliners(worlds=1024):
    """Flown, landed and checked for separation each second, as BlueSky's are."""
    scenario = Sequencing(shapes=["diamond"])
    simulator = BuiltinSimulator(scenario, worlds, np.random.default_rng(0))
    return each_second(lambda: (simulator.advance(1), scenario.too_near(simulator.world)), 600, worlds)


def stepping():
    from mpe2 import simple_spread_v4

    heading("A CPU-second", "redair", "Peer", "Its rate", "Ratio")
    best = max((2048, 8192, 32768), key=lambda worlds: peer("vmas_steps", worlds))
    ours = {
        "": lambda: batched(coordinated_attack_v0, 2048),
        ", with raider trees": lambda: batched(coordinated_defense_v0, 2048),
    }
    compare("World-steps", f"VMAS, {best:,} worlds", ours, lambda: peer("vmas_steps", best))
    compare(
        "PettingZoo steps",
        "mpe2",
        {"": lambda: one_world(coordinated_attack_v0.parallel_env())},
        lambda: one_world(simple_spread_v4.parallel_env()),
    )
    compare("Air-traffic seconds", "BlueSky", {"": airliners}, bluesky)


def our_updates(algorithm, task, count, networks):
    """Rounds of 100 updates, each with one step of the worlds."""
    learner = algorithm.start([task], networks, np.random.default_rng(0))
    for _ in range(algorithm.warm_up + 1):
        learner.learn(0)
    return each_second(lambda: learner.learn(0), count, algorithm.updates)


def sb3_updates():
    from stable_baselines3 import DQN

    model = DQN(
        "MlpPolicy", risk_aware_attack_v0.gymnasium_env(vector_reward=False), 1e-4, 10_000, 2000, device="cpu"
    ).learn(2000)
    return each_second(lambda: model.train(100, 256), 8, 100)


def updates():
    heading("Updates a CPU-second, of 64×64 networks", "redair", "Peer", "Its rate", "Ratio")
    for words, shared in ("shared", True), ("separate", False):
        # As in BenchMARL, a shared critic gives one value for the team.
        ours = partial(
            our_updates,
            Maddpg(batch=1024, updates=100),
            coordinated_attack_v0.batched(128, 0),
            2,
            Mlp(shared=shared, team_value=shared),
        )
        compare(
            f"MADDPG, batch 1,024, {words} weights",
            "BenchMARL",
            {"": ours},
            partial(peer, "maddpg_updates", int(shared)),
        )
    plain = Dqn(batch=256, updates=100, double=False, priority=0, copy_every=1000, target_rate=1)
    compare(
        "DQN, batch 256",
        "Stable-Baselines3",
        {"": lambda: our_updates(plain, risk_aware_attack_v0.batched(128, 0), 15, Mlp())},
        sb3_updates,
    )


def our_time(goal, seed):
    watch, training = Stopwatch(goal), Run(goal.load(), seed)
    watch.resume()
    for report in training.reports():
        if report.rounds % (100 if goal is REGRET else 10) == 0 and watch.over(
            lambda: Model(training.export(), "ours")
        ):
            break
    return watch.result


def sb3_time(seed, limit_s):
    """With an update for each step and two layers of 256, since its defaults are for Atari."""
    from stable_baselines3 import DQN

    settings = {
        "gradient_steps": -1,
        "target_update_interval": 250,
        "exploration_final_eps": 0.1,
        "policy_kwargs": {"net_arch": [256, 256]},
    }
    model, watch = (
        DQN("MlpPolicy", SingleAgent(flat_env(REGRET)), 6.3e-4, 50_000, 0, 128, seed=seed, device="cpu", **settings),
        Stopwatch(REGRET, limit_s),
    )
    choose = watch.borrowed(lambda views: model.q_net(torch.from_numpy(views[:, 0])).numpy(force=True)[:, None])
    watch.resume()
    model.learn(50_000, lambda *_: model.num_timesteps % 500 > 0 or not watch.over(choose))
    return watch.result


def learning():
    heading("CPU seconds of learning, by seed", "redair", "Peer", "Its time", "Ratio of medians")
    for words, goal, name, theirs in (
        ("To 60% of the gap, by MADDPG", MADDPG_GAP, "BenchMARL MADDPG", lambda *both: peer("maddpg_time", *both, 1)),
        ("To 60% of the gap, by rollouts", GAP, "BenchMARL MADDPG", lambda *both: peer("maddpg_time", *both, 0)),
        ("To 2% regret", REGRET, "Stable-Baselines3 DQN", sb3_time),
    ):
        ours = [our_time(goal, seed) for seed in SEEDS]
        times = [theirs(seed, LIMIT_S) for seed in SEEDS]
        shown = [
            ", ".join(f"{each:.1f}" if each < math.inf else f"over {LIMIT_S}" for each in some)
            for some in (ours, times)
        ]
        row(
            words,
            shown[0],
            name,
            shown[1],
            "over " * (math.inf == float(np.median(times)))
            + f"{min(np.median(times), LIMIT_S) / np.median(ours):.1f}x",
        )


if __name__ == "__main__":
    torch.set_num_threads(1)
    run({"stepping": stepping, "updates": updates, "learning": learning})
