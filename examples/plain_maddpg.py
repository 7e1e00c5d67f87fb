"""MADDPG (Lowe et al. 2017) in one file, agent by agent, to read beside the equations.

    python examples/plain_maddpg.py [EPISODES]

It needs only PyTorch and a PettingZoo environment with continuous actions. Sparring's own learner
computes the same update for all agents at once, and a test holds the two to the same numbers.

Agent i has an actor mu_i(o_i), which sees only its own observation, and a critic Q_i(x, a), which
sees everyone's observations x and everyone's actions a. Critics are used only in training. A prime
marks a target network: a moving average, which keeps the regression target from chasing itself.
"""

import copy
import sys
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

import sparring


@dataclass(frozen=True)
class Settings:
    hidden: int = 64
    """Units in each of the two hidden layers."""
    learning_rate: float = 3e-3
    gamma: float = 0.9
    """The discount."""
    tau: float = 0.02
    """How far a target network moves towards the live one after each update."""
    max_gradient_norm: float = 0.5
    logit_penalty: float = 1e-3
    """Keeps the actors away from the flat ends of tanh, where they would stop learning."""
    noise: float = 0.3
    """The deviation of the exploration noise. Actions are in [-1, 1] inside this file."""
    replay_size: int = 100_000
    batch_size: int = 512
    update_every: int = 25
    """Game steps between updates."""


class Batch(NamedTuple):
    """Joint steps. Each field has one tensor per agent, whose first axis is the sample."""

    observations: list[Tensor]
    actions: list[Tensor]
    rewards: list[Tensor]
    next_observations: list[Tensor]
    terminated: list[Tensor]


def network(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(
        nn.Linear(inputs, hidden),
        nn.ReLU(),
        nn.Linear(hidden, hidden),
        nn.ReLU(),
        nn.Linear(hidden, outputs),
    )


class Agent:
    """One agent's four networks and two optimisers."""

    def __init__(self, sees: int, moves: int, joint_size: int, settings: Settings) -> None:
        self.actor = network(sees, settings.hidden, moves)
        self.critic = network(joint_size, settings.hidden, 1)
        self.target_actor = copy.deepcopy(self.actor)
        self.target_critic = copy.deepcopy(self.critic)
        self.actor_optimiser = torch.optim.Adam(self.actor.parameters(), settings.learning_rate)
        self.critic_optimiser = torch.optim.Adam(self.critic.parameters(), settings.learning_rate)

    @torch.no_grad()
    def act(self, observation: np.ndarray, noise: float) -> np.ndarray:
        """a_i = mu_i(o_i) + noise."""
        action = torch.tanh(self.actor(torch.from_numpy(observation)))
        return (action + noise * torch.randn_like(action)).clamp(-1, 1).numpy()


def q_value(critic: nn.Module, observations: list[Tensor], actions: list[Tensor]) -> Tensor:
    """Q(x, a_1, ..., a_N), one number per sample."""
    return critic(torch.cat([*observations, *actions], dim=1)).squeeze(1)


def critic_loss(i: int, agents: list[Agent], batch: Batch, settings: Settings) -> Tensor:
    """The paper's equation 6.

    L = E[(Q_i(x, a_1, ..., a_N) - y)^2]
    y = r_i + gamma * Q'_i(x', a'_1, ..., a'_N),  where a'_j = mu'_j(o'_j)
    """
    with torch.no_grad():
        next_actions = [
            torch.tanh(agent.target_actor(observation))
            for agent, observation in zip(agents, batch.next_observations, strict=True)
        ]
        next_value = q_value(agents[i].target_critic, batch.next_observations, next_actions)
        # Only a real ending cuts the future off. At a time limit the game could have gone on.
        y = batch.rewards[i] + settings.gamma * next_value * (1 - batch.terminated[i])
    return (q_value(agents[i].critic, batch.observations, batch.actions) - y).square().mean()


def actor_loss(i: int, agents: list[Agent], batch: Batch, settings: Settings) -> Tensor:
    """The paper's equation 5, which is the gradient of minus this loss.

    J = E[Q_i(x, a_1, ..., mu_i(o_i), ..., a_N)]

    Only agent i's action is replaced. The others stay as they were played.
    """
    logits = agents[i].actor(batch.observations[i])
    actions = list(batch.actions)
    actions[i] = torch.tanh(logits)
    value = q_value(agents[i].critic, batch.observations, actions)
    return -value.mean() + settings.logit_penalty * logits.square().mean()


def descend(loss: Tensor, net: nn.Module, optimiser: torch.optim.Adam, max_norm: float) -> None:
    optimiser.zero_grad()
    loss.backward(inputs=list(net.parameters()))
    nn.utils.clip_grad_norm_(net.parameters(), max_norm)
    optimiser.step()


@torch.no_grad()
def follow(target: nn.Module, live: nn.Module, tau: float) -> None:
    """theta' <- tau * theta + (1 - tau) * theta'."""
    for slow, fast in zip(target.parameters(), live.parameters(), strict=True):
        slow.copy_(tau * fast + (1 - tau) * slow)


def update(agents: list[Agent], batch: Batch, settings: Settings) -> None:
    """Each agent's critic, then its actor. The targets move last, so all agents see the same."""
    limit = settings.max_gradient_norm
    for i, agent in enumerate(agents):
        descend(
            critic_loss(i, agents, batch, settings), agent.critic, agent.critic_optimiser, limit
        )
        descend(actor_loss(i, agents, batch, settings), agent.actor, agent.actor_optimiser, limit)
    for agent in agents:
        follow(agent.target_actor, agent.actor, settings.tau)
        follow(agent.target_critic, agent.critic, settings.tau)


class Replay:
    """The newest joint steps. One entry holds every agent, so that a critic sees one moment."""

    def __init__(self, size: int) -> None:
        self.size = size
        self.written = 0
        self.fields: list[list[Tensor]] = []

    def add(self, *step: list) -> None:
        """`step` has the fields of a Batch, for one moment."""
        values = [[torch.as_tensor(own, dtype=torch.float32) for own in field] for field in step]
        if not self.fields:
            self.fields = [[torch.zeros(self.size, *own.shape) for own in f] for f in values]
        for field, new in zip(self.fields, values, strict=True):
            for column, value in zip(field, new, strict=True):
                column[self.written % self.size] = value
        self.written += 1

    def sample(self, count: int) -> Batch:
        rows = torch.randint(min(self.written, self.size), (count,))
        return Batch(*([column[rows] for column in field] for field in self.fields))


def train(env, episodes: int, settings: Settings) -> list[float]:
    """Returns each episode's reward, averaged over agents. All agents must stay to the end."""
    names = env.possible_agents
    boxes = [env.action_space(name) for name in names]
    sees = [env.observation_space(name).shape[0] for name in names]
    moves = [box.shape[0] for box in boxes]
    joint_size = sum(sees) + sum(moves)
    agents = [Agent(o, a, joint_size, settings) for o, a in zip(sees, moves, strict=True)]
    replay, returns = Replay(settings.replay_size), []

    def in_order(by_name: dict) -> list:
        return [by_name[name] for name in names]

    for episode in range(episodes):
        observations = in_order(env.reset(seed=episode)[0])
        returns.append(0.0)
        while env.agents:
            actions = [a.act(o, settings.noise) for a, o in zip(agents, observations, strict=True)]
            in_bounds = {
                name: box.low + (action + 1) / 2 * (box.high - box.low)
                for name, box, action in zip(names, boxes, actions, strict=True)
            }
            following, rewards, terminated = map(in_order, env.step(in_bounds)[:3])
            replay.add(observations, actions, rewards, following, terminated)
            observations = following
            returns[-1] += float(np.mean(rewards))

            if (
                replay.written >= settings.batch_size
                and replay.written % settings.update_every == 0
            ):
                update(agents, replay.sample(settings.batch_size), settings)
        if (episode + 1) % 100 == 0:
            print(f"episode {episode + 1}: return per agent {np.mean(returns[-100:]):.1f}")
    return returns


if __name__ == "__main__":
    torch.manual_seed(0)
    torch.set_num_threads(1)
    game = sparring.pettingzoo_env("simple_spread", continuous_actions=True)
    train(game, int(sys.argv[1]) if len(sys.argv) > 1 else 2000, Settings())
