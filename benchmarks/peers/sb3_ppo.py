"""Stable-Baselines3's PPO on a Gymnasium environment of one discrete head."""

import numpy as np
import torch
from entry import Entry, along
from stable_baselines3 import PPO
from stable_baselines3.common.callbacks import BaseCallback
from stable_baselines3.common.env_util import make_vec_env


class Saving(BaseCallback):
    def __init__(self, entry):
        super().__init__()
        self.entry = entry

    def _on_step(self):
        return True

    def _on_rollout_start(self):
        if self.num_timesteps and self.entry.is_due(self.num_timesteps):
            self._on_training_end()

    def _on_training_end(self):
        policy, layers = self.model.policy, []
        for module in (*policy.mlp_extractor.policy_net, policy.action_net):
            if isinstance(module, torch.nn.Linear):
                weight, bias = module.weight.detach().numpy(), module.bias.detach().numpy()
                layers.append(("linear", np.vstack([weight.T, bias])))
            else:
                layers.append(("tanh", None))
        self.entry.save(self.num_timesteps, [layers])


def main():
    entry = Entry()
    own = dict(vars(entry.settings))
    steps, worlds, rate, clip = (own.pop(key) for key in ("steps", "worlds", "rate", "clip"))
    torch.set_num_threads(1)
    PPO(
        "MlpPolicy",
        make_vec_env(entry.game, worlds),
        learning_rate=lambda left: along(rate, 1 - max(left, 0)),
        clip_range=lambda left: along(clip, 1 - max(left, 0)),
        seed=entry.seed,
        **own,
    ).learn(steps, Saving(entry))


if __name__ == "__main__":
    main()
