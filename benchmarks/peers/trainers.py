"""The peers that need an environment of their own. python trainers.py NAME ARGUMENTS prints one number."""

import sys
import tempfile
import time
from pathlib import Path

import torch

sys.path.append(str(Path(__file__).parent.parent))


def vmas_steps(worlds):
    import vmas

    env = vmas.make_env("simple_spread", num_envs=worlds, device="cpu", continuous_actions=True, seed=0)
    actions, start_s = env.get_random_actions(), time.process_time()
    for _ in range(steps := 400_000 // worlds):
        env.step(actions)
    return worlds * steps / (time.process_time() - start_s)


def _experiment(make_env, seed, **changes):
    """BenchMARL's own defaults for MADDPG, but for `changes`."""
    from benchmarl.algorithms import MaddpgConfig
    from benchmarl.environments.pettingzoo.common import PettingZooClass
    from benchmarl.experiment import Experiment, ExperimentConfig
    from benchmarl.models import MlpConfig
    from torchrl.envs import PettingZooWrapper

    class Attack(PettingZooClass):
        def get_env_fun(self, num_envs, continuous_actions, seed, device):
            return lambda: PettingZooWrapper(
                make_env(), categorical_actions=True, seed=seed, group_map={"team": make_env().possible_agents}
            )

        def supports_continuous_actions(self):
            return True

        def supports_discrete_actions(self):
            return False

    Attack.__qualname__, globals()["Attack"] = "Attack", Attack  # BenchMARL pickles its task.
    config, model = ExperimentConfig.get_from_yaml(), MlpConfig.get_from_yaml()
    quiet = {
        "loggers": [],
        "evaluation": False,
        "render": False,
        "create_json": False,
        "save_folder": tempfile.mkdtemp(),
    }
    vars(config).update(quiet | {"off_policy_memory_size": 100_000} | changes)
    model.num_cells, model.activation_class = [64, 64], torch.nn.ReLU
    algorithm = MaddpgConfig.get_from_yaml()
    algorithm.share_param_critic = config.share_policy_params
    return Experiment(Attack("attack", {"max_cycles": 500}), algorithm, model, seed, config)


def maddpg_updates(shared):
    from redair.envs import coordinated_attack_v0

    sizes = {
        "off_policy_collected_frames_per_batch": 2000,
        "off_policy_n_envs_per_worker": 1,
        "off_policy_train_batch_size": 1024,
    }
    experiment = _experiment(
        coordinated_attack_v0.parallel_env,
        0,
        max_n_iters=1,
        share_policy_params=bool(shared),
        off_policy_n_optimizer_steps=5,
        **sizes,
    )
    experiment.run()
    start_s = time.process_time()
    for _ in range(100):
        experiment._optimizer_loop("team")
    return 100 / (time.process_time() - start_s)


def maddpg_time(seed, limit_s, shaped):
    """With our discount, rewards of about 1 and a like learning rate, since its defaults are for runs of hours."""
    from benchmarl.experiment import Callback
    from goals import GAP, MADDPG_GAP, Stopwatch, flat_env
    from tensordict import TensorDict
    from torchrl.envs.utils import ExplorationType, set_exploration_type

    sizes = {
        "off_policy_collected_frames_per_batch": 1000,
        "off_policy_n_optimizer_steps": 200,
        "exploration_anneal_frames": 20_000,
    }
    goal, scale = (MADDPG_GAP, 0.2) if shaped else (GAP, 1e-3)
    experiment, watch = (
        _experiment(lambda: flat_env(goal, True, scale), seed, gamma=0.7, lr=1e-3, **sizes),
        Stopwatch(goal, limit_s),
    )

    def act(views):
        given = TensorDict(
            {"team": TensorDict({"observation": torch.from_numpy(views)}, views.shape[:2])}, views.shape[:1]
        )
        with torch.no_grad(), set_exploration_type(ExplorationType.DETERMINISTIC):
            return experiment.policy(given)["team", "action"].numpy()

    class Check(Callback):
        def on_train_end(self, training_td, group):
            if watch.over(watch.borrowed(act)):
                print(watch.result, flush=True)
                sys.exit()

    experiment.callbacks.append(Check())
    watch.resume()
    experiment.run()


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(globals()[sys.argv[1]](*map(int, sys.argv[2:])))
