"""Independent double DQN: each agent learns its own Q-values, and sees the others as the world.

sparring train simple_spread --learner examples/dqn.py:DQN
"""

import torch

from sparring.learners import CustomLearner, Exploration, ReplayBuffer, ScheduledShare, falling


class DQN(CustomLearner):
    q_values = True

    class Settings(CustomLearner.Settings):
        epsilon: ScheduledShare = falling(0.5, 0.01)
        """The probability of a random legal action."""
        batch_size: int = 256
        """Transitions in one gradient step."""
        update_every: int = 128
        """New transitions for each gradient step."""
        replay_size: int = 100_000
        """Transitions that the replay buffer keeps."""
        tau: ScheduledShare = 0.02
        """How far the target network moves after each gradient step."""

        def objection(self, spec):
            heads = [agent.action for agent in spec.agents]
            if any(len(own) > 1 or not hasattr(own[0], "choices") for own in heads):
                return "it needs each agent to have one discrete action."
            return None

    def __init__(self, task, settings):
        super().__init__(task, settings)
        self.target = self.weights.detach().clone()
        self.adam = torch.optim.Adam([self.weights])
        self.replay = ReplayBuffer(settings.replay_size)
        self.unused = 0

    def exploration(self, now):
        return Exploration(samples=False, epsilon=self.at("epsilon", now))

    def update(self, trajectory, now):
        fresh = self.transitions(trajectory, now)
        self.replay.add(fresh)
        steps, self.unused = divmod(self.unused + len(fresh["valid"]), self.settings.update_every)
        if not steps or len(self.replay) < self.settings.batch_size:
            return None
        self.adam.param_groups[0]["lr"] = self.at("learning_rate", now)
        for _ in range(steps):
            loss = self.loss(self.replay.sample(self.settings.batch_size))
            self.adam.zero_grad()
            loss.backward()
            self.adam.step()
            self.target.lerp_(self.weights.detach(), self.at("tau", now))
        return {"td_loss": loss}

    def loss(self, batch):
        """The Huber loss of Q(s, a) against r + discount * Q_target(s', argmax Q(s', .))."""
        with torch.no_grad():
            later = self.outputs(batch["next_observations"])
            best = later.where(batch["next_masks"], -torch.inf).argmax(2, keepdim=True)
            ahead = self.outputs(batch["next_observations"], self.target).gather(2, best)[..., 0]
            target = batch["reward"] + batch["discount"] * ahead
        value = self.outputs(batch["observations"]).gather(2, batch["actions"].long())[..., 0]
        errors = torch.nn.functional.huber_loss(value, target, reduction="none")
        return errors[batch["valid"]].mean()
