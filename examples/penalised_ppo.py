"""PPO with a KL penalty in place of its clipping.

sparring train simple_spread --learner examples/penalised_ppo.py:PenalisedPpo
"""

from sparring.learners import Ppo


class PenalisedPpo(Ppo):
    class Settings(Ppo.Settings):
        beta: float = 1.0
        """The weight of the divergence from the policy that played."""

    def objective(self, ratio, advantage, now):
        return ratio * advantage - self.settings.beta * (ratio - 1 - ratio.clamp(min=1e-8).log())
