import sys

from stable_baselines3 import DQN

from redair.agents.export import save_policy
from redair.envs import risk_aware_attack_v0

env = risk_aware_attack_v0.gymnasium_env(vector_reward=False)
model = DQN("MlpPolicy", env, seed=0, device="cpu").learn(int(sys.argv[1]))
save_policy(
    model.policy,
    "sb3-risk.onnx",
    pilot=risk_aware_attack_v0.pilot(),
    scenario="risk_aware_attack",
    summary="A Stable-Baselines3 DQN",
)
