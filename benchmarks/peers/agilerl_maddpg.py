"""AgileRL's MADDPG and replay buffer, in a loop without its tests and its population.

It plays JaxMARL's games, which follow the rules of the mpe2 ones that its examples use and step
hundreds of times as fast. Annealing, normalisation and shaping are added here, around its calls.
"""

import jax
import numpy as np
import torch
from agilerl.algorithms import MADDPG
from agilerl.components.data import MultiAgentTransition
from agilerl.components.replay_buffer import ReplayBuffer
from agilerl.modules import EvolvableMLP
from entry import Entry, along
from gymnasium import spaces
from jax_worlds import EPISODE, Worlds
from torch import nn

MOVES = 5
STATISTICS_EVERY = 8


class Actor(EvolvableMLP):
    """AgileRL's own actor has an encoder and a head, so three hidden layers at the least."""

    def rescale_output_action(self, action):
        return (action + 1) / 2


class Critic(EvolvableMLP):
    def forward(self, seen, actions):
        return super().forward(torch.cat([*seen.values(), actions], dim=1))


class Moments:
    """A running mean, and one over the running deviation."""

    def __init__(self):
        self.count, self.mean, self.square, self.scale = 0, 0.0, 1.0, 1.0

    def add(self, x):
        self.count += 1
        self.mean = self.mean + (x.mean(0) - self.mean) / self.count
        self.square = self.square + (x.square().mean(0) - self.square) / self.count
        self.scale = (self.square - self.mean**2).clamp(min=1e-4).rsqrt()

    def standardised(self, x):
        return ((x - self.mean) * self.scale).clamp_(-10, 10) if self.count else x


def tag_rewards(seen, rewards, weights):
    """Sparring's weighted terms, from the game's own rewards and what the prey sees."""
    gaps = np.linalg.norm(seen[3][:, 8:14].reshape(-1, 3, 2), axis=2)
    touches, boundary = rewards[0] / 10, rewards[3] + rewards[0]
    hunters = [weights["touch"] * touches - weights["stay_close"] * gap for gap in gaps.T]
    prey = weights["boundary"] * boundary - weights["touched"] * touches
    return [*hunters, prey + weights["get_away"] * gaps.min(1)]


def new_learner(s, worlds, names):
    if s.hidden:
        last = "Tanh" if worlds.continuous else "GumbelSoftmax"
        joint, plain = sum(worlds.widths) + MOVES * len(names), {"layer_norm": False}
        # Agents whose names differ only after a "_" share their networks.
        widths = {n.partition("_")[0]: w for n, w in zip(names, worlds.widths, strict=True)}
        networks = {
            "actor_networks": [
                Actor(width, MOVES, s.hidden, output_activation=last, **plain)
                for width in widths.values()
            ],
            "critic_networks": [Critic(joint, 1, s.hidden, **plain) for _ in widths],
        }
    else:
        networks = {"net_config": s.net_config}
    move = spaces.Box(0, 1, (MOVES,)) if worlds.continuous else spaces.Discrete(MOVES)
    learner = MADDPG(
        [spaces.Box(-np.inf, np.inf, (width,)) for width in worlds.widths],
        [move] * len(names),
        names,
        O_U_noise=s.ornstein_uhlenbeck,
        vect_noise_dim=s.worlds,
        batch_size=s.batch_size,
        gamma=s.gamma,
        tau=s.tau,
        **networks,
    )
    for optimiser in (*learner.actor_optimizers.values(), *learner.critic_optimizers.values()):
        optimiser.param_groups[0]["fused"] = True
        if s.max_gradient_norm:
            clip_gradients(optimiser, s.max_gradient_norm)
    for actor in learner.actors.values() if s.logit_penalty else ():
        penalise_logits(actor, s.logit_penalty)
    return learner


def clip_gradients(optimiser, norm):
    def clip(*_):
        nn.utils.clip_grad_norm_(optimiser.param_groups[0]["params"], norm, foreach=True)

    optimiser.register_step_pre_hook(clip)


def penalise_logits(actor, weight):
    """Adds the gradient of their mean square, since the loss is out of reach."""

    def watch(_, inputs, logits):
        if logits.requires_grad:
            pull = logits.detach() * (2 * weight / logits.numel())
            logits.register_hook(lambda gradient: gradient + pull)

    [m for m in leaves(actor) if isinstance(m, nn.Linear)][-1].register_forward_hook(watch)


def anneal(learner, s, progress):
    rates = (learner.actor_optimizers, s.actor_rate), (learner.critic_optimizers, s.critic_rate)
    for optimisers, rate in rates:
        for optimiser in optimisers.values():
            optimiser.param_groups[0]["lr"] = along(rate, progress)
    for noise in learner.expl_noise.values():
        noise.fill_(along(s.noise, progress))


def leaves(module):
    parts = list(module.children())
    return [leaf for part in parts for leaf in leaves(part)] if parts else [module]


@torch.no_grad()
def policy(actor, moments):
    layers = [("standardise", torch.stack([moments.mean, moments.scale]))] if moments.count else []
    for leaf in leaves(actor):
        if isinstance(leaf, nn.Linear):
            layers.append(("linear", torch.vstack([leaf.weight.T, leaf.bias])))
        elif isinstance(leaf, nn.LayerNorm):
            layers.append(("layer_norm", None))
            if leaf.elementwise_affine:
                layers.append(("stretch", torch.stack([leaf.weight, leaf.bias])))
        elif (kind := type(leaf).__name__.lower()) not in ("identity", "gumbelsoftmax"):
            layers.append((kind, None))
    return layers


def main():
    entry = Entry()
    s = entry.settings
    torch.set_num_threads(s.threads)
    torch.manual_seed(entry.seed)
    worlds, key = Worlds(entry.game, s.worlds), jax.random.key(entry.seed)
    reset, advance = (
        jax.jit(lambda n: worlds.reset(jax.random.fold_in(key, n))),
        jax.jit(worlds.step),
    )
    names = [name if s.share_weights else name.replace("_", "") for name in worlds.names]
    learner, replay = new_learner(s, worlds, names), ReplayBuffer(s.replay_size)
    sights, pays = ({name: Moments() for name in names} for _ in range(2))
    never = {name: torch.zeros(s.worlds) for name in names}

    def named(arrays):
        return {name: torch.from_numpy(np.array(x)) for name, x in zip(names, arrays, strict=True)}

    def update():
        batch = replay.sample(s.batch_size)
        for name in names if s.normalise else ():
            for part in (batch["obs"], batch["next_obs"]):
                part[name] = sights[name].standardised(part[name])
            batch["reward"][name].mul_(pays[name].scale)
        learner.learn(batch)

    for turn, step in enumerate(range(0, s.steps, s.worlds)):
        if turn % EPISODE == 0:
            first, state = reset(turn)
            seen = named(first)
            learner.reset_action_noise([slice(None)])
            anneal(learner, s, step / s.steps)
        actions, raw = learner.get_action({n: sights[n].standardised(seen[n]) for n in names})
        after, state, rewards = advance(state, [actions[name] for name in names])
        after, rewards = jax.device_get((after, rewards))
        rewards = named(tag_rewards(after, rewards, s.reward) if s.reward else rewards)
        after, done = named(after), step + s.worlds
        row = MultiAgentTransition(obs=seen, action=raw, reward=rewards, next_obs=after, done=never)
        replay.add(row.to_tensordict().auto_batch_size_(1))
        for name in names if s.normalise and turn % STATISTICS_EVERY == 0 else ():
            sights[name].add(after[name])
            pays[name].add(rewards[name])
        seen = after

        if done >= max(s.warmup_steps, s.batch_size):
            for _ in range(done // s.update_every - step // s.update_every):
                update()
        if entry.is_due(done):
            actors = {name: learner.actors[learner.get_network_id(name)] for name in names}
            entry.save(done, [policy(actors[name], sights[name]) for name in names])


if __name__ == "__main__":
    main()
