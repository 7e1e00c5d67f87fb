"""Gumbel AlphaZero on pgx's Connect Four, with mctx's search. A whole round is one jitted call.

It has what helps Sparring's learner: a small dense network, replay, mirror images, random moves,
and value targets that mix the search's values with how the game went on.
"""

import os
from itertools import pairwise

from entry import Entry, along

ENTRY = Entry()
os.environ["XLA_FLAGS"] = f"--xla_force_host_platform_device_count={ENTRY.settings.devices}"

import jax  # noqa: E402
import jax.numpy as jnp  # noqa: E402
import mctx  # noqa: E402
import optax  # noqa: E402
import pgx  # noqa: E402

S, GAME, COLUMNS, CELLS = ENTRY.settings, pgx.make("connect_four"), 7, 84
WORLDS, BATCH, ROOM = (x // S.devices for x in (S.worlds, S.batch_size, S.replay_size))
NEW = 2 * S.horizon * WORLDS
"""Rows that a round adds to a device's replay, with their mirror images."""
UPDATES = round(S.sample_reuse * S.horizon * S.worlds / S.batch_size)
ROUNDS = -(-S.steps // (S.horizon * S.worlds))


def rate(update):
    return along(S.learning_rate, jnp.minimum(update / (ROUNDS * UPDATES), 1))


OPTIMISER = optax.chain(
    optax.clip_by_global_norm(1.0),
    {"adam": optax.adam, "muon": optax.contrib.muon}[S.optimiser](rate),
)


def new_network(key):
    sizes, initial = [CELLS, *S.hidden, COLUMNS + 1], jax.nn.initializers.he_normal()
    keys = jax.random.split(key, len(sizes))
    layers = [
        (initial(k, (a, b)), jnp.zeros(b)) for k, (a, b) in zip(keys, pairwise(sizes), strict=False)
    ]
    return [*layers[:-1], (0.01 * layers[-1][0], layers[-1][1])]


def board_of(state):
    """In Sparring's order: channel, row, column."""
    return state.observation.transpose(0, 3, 1, 2).astype(jnp.float32)


def evaluate(network, board, legal):
    x = (board.reshape(len(board), CELLS) - 0.2) * 2.5
    for weight, bias in network[:-1]:
        x = jax.nn.relu(x @ weight + bias)
    x = x @ network[-1][0] + network[-1][1]
    return jnp.where(legal, x[:, :COLUMNS], -1e9), x[:, COLUMNS]


def advise(network, state):
    logits, value = evaluate(network, board_of(state), state.legal_action_mask)
    return logits / S.temperature, jnp.where(state.terminated, 0, value)


def move(state, action):
    after = jax.vmap(GAME.step)(state, action)
    return after, after.rewards[jnp.arange(WORLDS), state.current_player]


def expand(network, _, action, state):
    after, reward = move(state, action)
    discount = jnp.where(after.terminated, 0, -S.gamma)
    logits, value = advise(network, after)
    found = mctx.RecurrentFnOutput(
        reward=reward, discount=discount, prior_logits=logits, value=value
    )
    return found, after


def new_games(key):
    return jax.vmap(GAME.init)(jax.random.split(key, WORLDS))


def play(network, state, key):
    searching, straying, choosing, starting = jax.random.split(key, 4)
    legal, (logits, value) = state.legal_action_mask, advise(network, state)
    root = mctx.RootFnOutput(prior_logits=logits, value=value, embedding=state)
    found = mctx.gumbel_muzero_policy(network, searching, root, expand, S.simulations, ~legal)
    summary = found.search_tree.summary()
    weights = found.action_weights * (summary.visit_counts > 0)
    value = (weights * summary.qvalues).sum(1) / jnp.maximum(weights.sum(1), 1e-9)
    strays = jax.random.uniform(straying, (WORLDS,)) < S.epsilon
    random = jax.random.categorical(choosing, jnp.where(legal, 0, -1e9))
    after, reward = move(state, jnp.where(strays, random, found.action))
    over = after.terminated
    after = jax.tree.map(
        lambda new, old: jnp.where(over.reshape(-1, *[1] * (old.ndim - 1)), new, old),
        new_games(starting),
        after,
    )
    return after, (board_of(state), legal, found.action_weights, value, reward, over, strays)


def value_targets(value, reward, over, strays):
    targets, later = [], 0.0
    for t in reversed(range(S.horizon)):
        share = S.td_lambda * ~strays[t] * (over[t] | (t + 1 < S.horizon))
        later = (1 - share) * value[t] + share * (reward[t] - S.gamma * later * ~over[t])
        targets.append(later)
    return jnp.stack(targets[::-1])


def loss(network, board, legal, policy, target):
    logits, value = evaluate(network, board, legal)
    missed = optax.softmax_cross_entropy(logits, policy)
    return (missed + S.value_weight * (value - target) ** 2).mean()


def one_round(carried, index):
    network, moments, state, replay, key = carried
    key, playing, drawing = jax.random.split(key, 3)
    state, (*seen, value, reward, over, strays) = jax.lax.scan(
        lambda state, key: play(network, state, key), state, jax.random.split(playing, S.horizon)
    )
    targets = value_targets(value, reward, over, strays)
    rows = [jnp.concatenate([x, x[..., ::-1]]) for x in seen] + [jnp.concatenate([targets] * 2)]
    places = (index * NEW + jnp.arange(NEW)) % ROOM
    replay = [
        x.at[places].set(new.reshape(NEW, *x.shape[1:]))
        for x, new in zip(replay, rows, strict=True)
    ]

    def update(own, chosen):
        gradient = jax.lax.pmean(jax.grad(loss)(own[0], *(x[chosen] for x in replay)), "devices")
        step, moments = OPTIMISER.update(gradient, own[1], own[0])
        return (optax.apply_updates(own[0], step), moments), None

    chosen = jax.random.randint(drawing, (UPDATES, BATCH), 0, jnp.minimum((index + 1) * NEW, ROOM))
    (network, moments), _ = jax.lax.scan(update, (network, moments), chosen)
    return network, moments, state, replay, key


def start(key):
    network = new_network(jax.random.key(ENTRY.seed))
    shapes = [((2, 6, COLUMNS), float), ((COLUMNS,), bool), ((COLUMNS,), float), ((), float)]
    replay = [jnp.zeros((ROOM, *shape), kind) for shape, kind in shapes]
    return network, OPTIMISER.init(network), new_games(key), replay, jax.random.fold_in(key, 1)


def as_layers(network):
    layers = [("standardise", [[0.2] * CELLS, [2.5] * CELLS])]
    for weight, bias in jax.device_get(network):
        layers += [("linear", jnp.vstack([weight[0], bias[0]])), ("relu", None)]
    return [*layers[:-2], ("linear", layers[-2][1][:, :COLUMNS])]


def main():
    carried = jax.pmap(start)(jax.random.split(jax.random.key(ENTRY.seed + 1), S.devices))
    advance = jax.pmap(one_round, "devices", in_axes=(0, None), donate_argnums=0)
    for index in range(ROUNDS):
        carried = jax.block_until_ready(advance(carried, index))
        if ENTRY.is_due(step := (index + 1) * S.horizon * S.worlds):
            ENTRY.save(step, [as_layers(carried[0])] * 2)


if __name__ == "__main__":
    main()
