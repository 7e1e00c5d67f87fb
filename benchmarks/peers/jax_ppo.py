"""PPO on JaxMARL's game. A rollout and all its gradient steps are one compiled call.

Arrays are [network, sample, ...]: one network for each agent, or one for all. With `devices` above
1, each core plays its share of the worlds, and the gradients are averaged.
"""

from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import optax
from entry import Entry, along

ENTRY = Entry()
S = ENTRY.settings
jax.config.update("jax_num_cpu_devices", S.devices)  # Before JaxMARL's import starts JAX.

from jax_worlds import EPISODE, Worlds  # noqa: E402

MOVES = 5
WORLDS = Worlds(ENTRY.game, S.worlds // S.devices)
AGENTS, WIDTH = len(WORLDS.names), WORLDS.widths[0]
NETWORKS = 1 if S.share_weights else AGENTS
ADAM = optax.scale_by_adam(eps=1e-5)


def new_layers(rng, gains):
    """Orthogonal weights, with a gain for each output."""

    def layer(inputs, outputs, gain):
        size = max(inputs, outputs)
        weights = np.linalg.qr(rng.normal(size=(NETWORKS, size, size)))[0][:, :inputs, :outputs]
        return np.float32(weights * gain), np.zeros((NETWORKS, 1, outputs), np.float32)

    hidden = [layer(*sizes, 2**0.5) for sizes in pairwise([WIDTH, *S.hidden])]
    return [*hidden, layer(S.hidden[-1], len(gains), np.array(gains))]


def through(layers, x):
    for weights, bias in layers[:-1]:
        x = getattr(jax.nn, S.activation)(x @ weights + bias)
    return x @ layers[-1][0] + layers[-1][1]


def think(networks, seen):
    """Log-probabilities, and values. Without a critic the value is the actor's last output."""
    outputs = through(networks["actor"], seen)
    values = through(networks["critic"], seen) if "critic" in networks else outputs
    return jax.nn.log_softmax(outputs[..., :MOVES]), values[..., -1]


def shared(tree):
    return jax.lax.pmean(tree, "cores") if S.devices > 1 else tree


def no_moments(*shape):
    """The count, the mean and the mean square."""
    return np.float32(0), np.zeros(shape, np.float32), np.ones(shape, np.float32)


def with_samples(moments, x):
    count, *old = moments
    new = shared((x.mean(1, keepdims=True), (x * x).mean(1, keepdims=True)))
    return count + 1, *(a + (b - a) / (count + 1) for a, b in zip(old, new, strict=True))


def shift_and_scale(moments):
    _, mean, square = moments
    return mean, (square - mean**2).clip(1e-4) ** -0.5


def standardised(x, moments):
    mean, scale = shift_and_scale(moments)
    return ((x - mean) * scale).clip(-10, 10)


def stacked(by_agent):
    return jnp.stack(by_agent).reshape(NETWORKS, -1, *by_agent[0].shape[1:])


def restarted(key):
    seen, state = WORLDS.reset(key)
    return stacked(seen), state


def play(learner, worlds, key):
    """One rollout, as [step, network, sample, ...], with its advantages."""
    shift, scale = shift_and_scale(learner["returns"])

    def look(raw):
        seen = standardised(raw, learner["seen"]) if S.normalise else raw
        log_probs, value = think(learner["networks"], seen)
        return seen, log_probs, value / scale + shift

    def step(worlds, draws):
        (raw, state, age), (key, noise) = worlds, draws
        seen, log_probs, value = look(raw)
        action = (log_probs + noise).argmax(-1)
        after, state, reward = WORLDS.step(state, list(action.reshape(AGENTS, -1)))
        after, ends, nothing = stacked(after), (age + 1) % EPISODE == 0, jnp.zeros_like(value)
        after, state, end_value = jax.lax.cond(
            ends,
            lambda: (*restarted(key), look(after)[2] if S.bootstrap else nothing),
            lambda: (after, state, nothing),
        )
        row = {"raw": raw, "seen": seen, "action": action, "value": value}
        row["log_prob"] = chosen(log_probs, action)
        return (after, state, age + 1), (row, stacked(reward) + S.gamma * end_value, ends)

    def back(later, step):
        (advantage, next_value), (value, reward, ends) = later, step
        advantage = reward - value + S.gamma * ~ends * (next_value + S.gae_lambda * advantage)
        return (advantage, value), advantage

    keys = jax.random.split(key, S.rollout + 1)
    noise = jax.random.gumbel(keys[0], (S.rollout, *worlds[0].shape[:2], MOVES))
    worlds, (rows, rewards, ends) = jax.lax.scan(step, worlds, (keys[1:], noise))
    last = look(worlds[0])[2]
    steps = rows["value"], rewards, ends
    _, rows["advantage"] = jax.lax.scan(back, (jnp.zeros_like(last), last), steps, reverse=True)
    return worlds, rows


def chosen(log_probs, action):
    return jnp.where(action[..., None] == jnp.arange(MOVES), log_probs, 0).sum(-1)


def loss(networks, batch, progress):
    log_probs, value = think(networks, batch["seen"])
    ratio = jnp.exp(chosen(log_probs, batch["action"]) - batch["log_prob"])
    advantage = batch["advantage"] - batch["advantage"].mean(1, keepdims=True)
    advantage /= advantage.std(1, keepdims=True) + 1e-8
    gain = jnp.minimum(ratio * advantage, ratio.clip(1 - S.clip, 1 + S.clip) * advantage)
    if S.dual_clip:
        gain = jnp.where(advantage < 0, jnp.maximum(gain, S.dual_clip * advantage), gain)
    error = (value - batch["target"]) ** 2
    if S.clip_values:
        near = batch["value"] + (value - batch["value"]).clip(-S.clip, S.clip)
        error = jnp.maximum(error, (near - batch["target"]) ** 2)
    entropy = -(jnp.exp(log_probs) * log_probs).sum(-1)
    return (S.value_weight * error - gain - along(S.entropy, progress) * entropy).mean(1).sum()


def iterate(learner, worlds, key, progress):
    key, for_play, for_order = jax.random.split(key, 3)
    worlds, rows = play(learner, worlds, for_play)
    rows = {k: v.swapaxes(0, 1).reshape(NETWORKS, -1, *v.shape[3:]) for k, v in rows.items()}
    raw, rows["target"] = rows.pop("raw"), rows["advantage"] + rows["value"]
    if S.normalise:
        learner["seen"] = with_samples(learner["seen"], raw)
        learner["returns"] = with_samples(learner["returns"], rows["target"])
        for name in ("target", "value"):
            rows[name] = standardised(rows[name], learner["returns"])

    def descend(fitted, picks):
        networks, adam = fitted
        batch = {name: column[:, picks] for name, column in rows.items()}
        gradient = shared(jax.grad(loss)(networks, batch, progress))
        norm = sum((g * g).sum((1, 2), keepdims=True) for g in jax.tree.leaves(gradient)) ** 0.5
        shrink = jnp.minimum(1, S.max_gradient_norm / norm)
        moves, adam = ADAM.update(jax.tree.map(lambda g: g * shrink, gradient), adam)
        rate = along(S.learning_rate, progress)
        return (jax.tree.map(lambda w, move: w - rate * move, networks, moves), adam), None

    keys = jax.random.split(for_order, S.epochs)
    order = jax.vmap(lambda key: jax.random.permutation(key, raw.shape[1]))(keys)
    (learner["networks"], learner["adam"]), _ = jax.lax.scan(
        descend, (learner["networks"], learner["adam"]), order.reshape(S.epochs * S.minibatches, -1)
    )
    return learner, worlds, key


def policies(learner):
    actor, seen = jax.tree.map(
        lambda x: np.asarray(x)[0], (learner["networks"]["actor"], learner["seen"])
    )
    for n in np.arange(AGENTS) % NETWORKS:
        layers = [("standardise", np.vstack([part[n] for part in shift_and_scale(seen)]))]
        layers = layers if S.normalise else []
        for weights, bias in actor:
            layers += [("linear", np.vstack([weights[n], bias[n]])), (S.activation, None)]
        yield [*layers[:-2], ("linear", layers[-2][1][:, :MOVES])]


def main():
    rng, moves = np.random.default_rng(ENTRY.seed), [0.01] * MOVES
    if S.critic == "trunk":
        networks = {"actor": new_layers(rng, [*moves, 1])}
    else:
        networks = {"actor": new_layers(rng, moves), "critic": new_layers(rng, [1])}

    def start(networks, seed):
        key, first = jax.random.split(jax.random.key(seed))
        scales = {"seen": no_moments(NETWORKS, 1, WIDTH), "returns": no_moments(NETWORKS, 1)}
        learner = {"networks": networks, "adam": ADAM.init(networks), **scales}
        return learner, (*restarted(first), jnp.int32(0)), key

    seeds = rng.integers(2**31, size=S.devices, dtype=np.int32)
    state = jax.pmap(start, in_axes=(None, 0))(networks, seeds)
    advance = jax.pmap(iterate, "cores", in_axes=(0, 0, 0, None), donate_argnums=(0, 1, 2))
    batch = S.worlds * S.rollout
    for step in range(0, S.steps, batch):
        state = jax.block_until_ready(advance(*state, np.float32(step / S.steps)))
        if ENTRY.is_due(step + batch):
            ENTRY.save(step + batch, policies(state[0]))


if __name__ == "__main__":
    main()
