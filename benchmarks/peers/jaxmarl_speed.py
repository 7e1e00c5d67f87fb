"""Steps per second of a JaxMARL game for some batch sizes, as JSON on the last line.

A batch is `vmap` inside `scan`, compiled as one call, with a copy on each core. Observations,
rewards and restarts are timed. Compiling and choosing the actions are not, as in `sparring bench`.
"""

import json
import sys
import time

import jax
import numpy as np

JOB = json.loads(sys.argv[1])
jax.config.update("jax_num_cpu_devices", JOB["cores"])  # Before JaxMARL's import starts JAX.

import jaxmarl  # noqa: E402
from jaxmarl.environments.smax import map_name_to_scenario  # noqa: E402

STEPS = 26


def make(game):
    if game == "skirmish_2s3z":
        # Both sides take given actions, as in `sparring bench`, so no script's time is counted.
        return jaxmarl.make("SMAX", scenario=map_name_to_scenario("2s3z"))
    return jaxmarl.make(f"MPE_{game}_v3")


def speed(env, worlds, cores, seconds):
    def step(carried, draws):
        seen, state, rewards, dones, _ = jax.vmap(env.step)(draws[0], carried[0], draws[1])
        rewards = {name: reward.astype(np.float32) for name, reward in rewards.items()}
        # Carried results are written at each step. The barrier keeps the unread ones alive.
        return jax.lax.optimization_barrier((state, seen, rewards, dones)), None

    def start(key):
        keys = jax.random.split(key, (STEPS + 1, worlds))
        seen, state = jax.vmap(env.reset)(keys[0])
        return keys[1:], seen, state

    rng, shape = np.random.default_rng(0), (cores, STEPS, worlds)
    actions = {name: rng.integers(env.action_space(name).n, size=shape) for name in env.agents}
    keys, seen, state = jax.pmap(start)(jax.random.split(jax.random.key(0), cores))
    rewards = {name: np.zeros((cores, worlds), np.float32) for name in env.agents}
    dones = {name: np.zeros((cores, worlds), bool) for name in [*env.agents, "__all__"]}
    carried, draws = jax.pmap(lambda *x: x)((state, seen, rewards, dones), (keys, actions))
    play = jax.pmap(lambda carried, draws: jax.lax.scan(step, carried, draws)[0])

    times = []
    while len(times) < 3 or sum(times[2:]) < seconds:
        started = time.perf_counter()
        carried = jax.block_until_ready(play(carried, draws))
        times.append(time.perf_counter() - started)
    return cores * worlds * STEPS * len(times[2:]) / sum(times[2:])


def main():
    env, cores = make(JOB["game"]), JOB["cores"]
    print(json.dumps({n * cores: speed(env, n, cores, JOB["seconds"]) for n in JOB["worlds"]}))


if __name__ == "__main__":
    main()
