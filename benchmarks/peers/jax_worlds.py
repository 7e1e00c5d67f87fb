"""JaxMARL's particle games as a batch whose episodes all start together."""

import jax
import jaxmarl

EPISODE = 25
"""As in mpe2. JaxMARL's own limit comes one step later."""


class Worlds:
    """Pure functions of lists by agent.

    `env.step` works out a fresh start in every world at every step. These episodes all have one
    length, so the caller restarts them when it is time, which is faster and keeps the last
    observation to bootstrap from.
    """

    def __init__(self, game, count):
        self.count, self.continuous = count, game == "simple_tag"
        kind = "Continuous" if self.continuous else "Discrete"
        self._env = env = jaxmarl.make(f"MPE_{game}_v3", action_type=kind)
        self.names = env.agents
        self.widths = [env.observation_space(name).shape[0] for name in self.names]

    def reset(self, key):
        seen, state = jax.vmap(self._env.reset)(jax.random.split(key, self.count))
        return self._listed(seen), state

    def step(self, state, actions):
        # The key feeds only noise whose scale is 0.
        step = jax.vmap(self._env.step_env, (None, 0, 0))
        named = dict(zip(self.names, actions, strict=True))
        seen, state, rewards, *_ = step(jax.random.key(0), state, named)
        return self._listed(seen), state, self._listed(rewards)

    def _listed(self, by_name):
        return [by_name[name] for name in self.names]
