"""Running copies of PettingZoo and Gymnasium environments."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from itertools import repeat
from typing import Any, cast

import gymnasium
import numpy as np
from gymnasium.spaces import Space, Tuple
from pettingzoo import AECEnv, ParallelEnv
from pettingzoo.utils.conversions import aec_to_parallel, aec_to_parallel_wrapper

from sparring.engine.batch import Shown
from sparring.engine.outside.luck import seeded
from sparring.engine.records import DRAW, Record
from sparring.games.adapters.codec import MASK
from sparring.games.adapters.describing import is_image
from sparring.games.adapters.offsets import Ranges
from sparring.games.adapters.spaces import NativeSpaces
from sparring.games.adapters.turns import Ledger, RewardError, Rewards, TurnsAtOnce, numbers
from sparring.spec.errors import GameError
from sparring.spec.game import GameSpec

SOLO = "agent"
FROZEN_STEPS = 8
MAX_STATE = 4096
"""A larger state is probably an image."""


class GymAsParallel(ParallelEnv):
    """A Gymnasium environment as a game of one agent."""

    def __init__(self, env: gymnasium.Env) -> None:
        self.env, self.possible_agents, self.agents = env, [SOLO], list[str]()
        self.metadata, self.render_mode = env.metadata, env.render_mode
        self.render, self.close = env.render, env.close

    @property
    def unwrapped(self) -> gymnasium.Env:
        return self.env.unwrapped

    def observation_space(self, agent: str) -> gymnasium.Space:
        return self.env.observation_space

    def action_space(self, agent: str) -> gymnasium.Space:
        return self.env.action_space

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, ...]:
        self.agents = [SOLO]
        return tuple({SOLO: part} for part in self.env.reset(seed=seed, options=options))

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, ...]:
        result = self.env.step(actions[SOLO])
        self.agents = [] if result[2] or result[3] else [SOLO]
        return tuple({SOLO: part} for part in result)


class TupleAsParallel(GymAsParallel):
    """One whose spaces are tuples and whose reward is a list, with a place for each agent."""

    def __init__(self, env: gymnasium.Env) -> None:
        super().__init__(env)
        self.possible_agents = [f"agent_{i}" for i in range(len(cast(Any, env.action_space)))]

    def _by_agent(self, values: Any) -> dict[str, Any]:
        each = values if isinstance(values, Sequence | np.ndarray | Space) else repeat(values)
        return dict(zip(self.possible_agents, cast(Any, each), strict=False))

    def observation_space(self, agent: str) -> Space:
        return self._by_agent(self.env.observation_space)[agent]

    def action_space(self, agent: str) -> Space:
        return self._by_agent(self.env.action_space)[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[dict, ...]:
        self.agents = list(self.possible_agents)
        return tuple(map(self._by_agent, self.env.reset(seed=seed, options=options)))

    def step(self, actions: Mapping[str, Any]) -> tuple[dict, ...]:
        """The episode ends for all once it has for each."""
        seen, rewards, *flags, info = self.env.step(tuple(map(actions.get, self.possible_agents)))
        is_over = np.logical_or(flags[0], flags[1]).all()
        ended = bool(is_over and np.all(flags[0]))
        self.agents = [] if is_over else self.agents
        return tuple(map(self._by_agent, (seen, rewards, ended, bool(is_over and not ended), info)))


def _pays_several(env: gymnasium.Env) -> bool:
    """One agent may have tuples for its spaces too, so only a reward tells."""
    seen, action = env.observation_space, env.action_space
    if not (isinstance(seen, Tuple) and isinstance(action, Tuple) and len(seen) == len(action)):
        return False
    with seeded(0):
        info = env.reset(seed=0)[1]
        action.seed(0)
        reward: Any = env.step(action.sample(info.get(MASK)))[1]
    return np.shape(reward) == (len(action),)


def state_size(env: ParallelEnv | AECEnv) -> int:
    """Of a started environment's own `state()`, or 0 if it gives none that a critic could use."""
    try:
        state = np.asarray(env.state(), np.float32)
    except (NotImplementedError, AttributeError, TypeError, ValueError):
        return 0
    return state.size if state.size <= MAX_STATE and np.isfinite(state).all() else 0


def as_pettingzoo(made: object) -> ParallelEnv | AECEnv | None:
    """Turns that only stand for acting at once become that, so that every learner suits them."""
    if isinstance(made, gymnasium.Env):
        return (TupleAsParallel if _pays_several(made) else GymAsParallel)(made)
    if isinstance(made, AECEnv) and getattr(made, "metadata", {}).get("is_parallelizable"):
        made = aec_to_parallel(made)  # It finds the original, if that was parallel.
    if type(made) is aec_to_parallel_wrapper:
        return TurnsAtOnce(cast(Any, made).aec_env)
    return made if isinstance(made, ParallelEnv | AECEnv) else None


def has_frozen_pictures(env: ParallelEnv | AECEnv) -> bool:
    """Whether it could render and does not, and a few random steps change none of its images."""
    modes = getattr(env, "metadata", {}).get("render_modes", ())
    if "rgb_array" not in modes or getattr(env, "render_mode", None) or isinstance(env, AECEnv):
        return False
    if not all(is_image(env.observation_space(agent)) for agent in env.possible_agents):
        return False
    with seeded(0):
        first = deepcopy(env.reset(seed=0)[0])
        for step in range(FROZEN_STEPS):
            for index, agent in enumerate(env.agents):
                env.action_space(agent).seed(index + step * len(env.agents))
            seen = env.step({agent: env.action_space(agent).sample() for agent in env.agents})[0]
            if not (env.agents and all(np.array_equal(seen[a], first.get(a)) for a in seen)):
                return False
    return True


class EnvironmentCopy:
    """Keeps what each agent last saw, as numbers: the environment may reuse its own arrays.

    A world's fields are read by index, which is several times quicker than by attribute.
    """

    def __init__(
        self, env: ParallelEnv | AECEnv, spec: GameSpec, zero_sum: bool, ranges: Ranges | None
    ) -> None:
        """`ranges` is told all that is observed."""
        self._ranges = ranges
        self.env, self._spec, self._zero_sum = env, spec, zero_sum
        own = {str(agent): agent for agent in env.possible_agents}
        self._ids = [own[agent.name] for agent in spec.agents]
        self._index = {agent: index for index, agent in enumerate(self._ids)}
        self._spaces = [NativeSpaces(spec, index) for index in range(len(self._ids))]
        self._seen: dict[int, tuple[np.ndarray, np.ndarray]] = {}
        self._returns = np.zeros(len(self._ids))
        self._sides = [spec.members(side) for side in range(len(spec.sides))]
        self.roots = {"env": env.unwrapped, "wrapper": env}
        self.roots |= {f"action_space({agent})": env.action_space(agent) for agent in self._ids}

    def reset(self, world: Record, seed: int) -> None:
        self._seen, self._returns[:] = {}, 0
        started = (env := self.env).reset(seed=seed)
        world["alive"][:] = world["acts"][:] = False
        if isinstance(env, AECEnv):
            self._ledger = Ledger(env)
            self._look(world, env.observe, env.infos, env.agents, {}, env.agent_selection)
        elif isinstance(started, tuple) and len(started) == 2:
            self._look(world, started[0].get, started[1], env.agents, {})
        else:
            raise GameError("A parallel environment's reset returns observations and infos.")

    def step(self, world: Record, actions: np.ndarray, terms: np.ndarray) -> None:
        chosen = {
            self._ids[i]: self._spaces[i].action_from(actions[i])
            for i in world["acts"].nonzero()[0]
        }
        try:
            if isinstance(self.env, AECEnv):
                self._take_turn(world, chosen.popitem()[1], terms)
            else:
                self._step_at_once(world, chosen, terms)
        except RewardError as error:
            raise GameError(f"At step {world.steps}, {error}") from None
        self._returns += terms[:, 0]
        if self._zero_sum and (
            world["finished"] or world["truncated"] or world["steps"] >= self._spec.max_steps
        ):
            means = np.round([self._returns[members].mean() for members in self._sides], 9)
            leaders = np.flatnonzero(means == means.max())
            world["standing"][:], world["winner"] = means, leaders[0] if len(leaders) == 1 else DRAW

    def show(self, observations: np.ndarray, masks: np.ndarray, states: np.ndarray) -> None:
        observations[:] = 0
        for index, spaces in enumerate(self._spaces):
            seen, masks[index] = self._seen.get(index, ((), spaces.full_mask))
            observations[index, : len(seen)] = seen
        if states.size:
            if (state := np.ravel(self.env.state())).shape != states.shape[1:]:
                raise GameError(
                    f"state() gave {state.size} numbers, and at first {states.shape[1]}."
                )
            states[:] = state

    def shown(self) -> Shown:
        """What the environment itself shows those who are to act. It is the caller's to change."""
        observe, infos, acting = self._showing
        observations = {agent: deepcopy(observe(agent)) for agent in acting}
        return observations, {agent: deepcopy(infos.get(agent) or {}) for agent in acting}

    def render(self) -> np.ndarray | None:
        """The environment's own picture, if it offers one. Its mode is changed only meanwhile."""
        inner = self.env.unwrapped
        if "rgb_array" not in getattr(inner, "metadata", {}).get("render_modes", ()):
            return None
        mode, inner.render_mode = getattr(inner, "render_mode", None), "rgb_array"
        try:
            pixels = inner.render()
        finally:
            inner.render_mode = mode
        if np.ndim(pixels) != 3 or np.shape(pixels)[2] not in (3, 4):
            raise GameError(f"render() gave the shape {np.shape(pixels)}, and not an RGB image.")
        return np.asarray(pixels)

    def close(self) -> None:
        self.env.close()

    def _step_at_once(self, world: Record, chosen: Mapping[Any, Any], terms: np.ndarray) -> None:
        result = self.env.step(chosen)
        if len(result) != 5:
            raise GameError(
                "step returns observations, rewards, terminations, truncations and infos, "
                f"and this one returned {len(result)} things."
            )
        self._earn(numbers(result[1]), terms)
        self._look(world, result[0].get, result[4], self.env.agents, _endings(*result[2:4]))

    def _take_turn(self, world: Record, action: Any, terms: np.ndarray) -> None:
        """Those who are done leave first, since the others' masks may depend on whose turn it is.

        After the last move they stay, for the picture, unless leaving is how they are paid.
        """
        env, ledger = self.env, self._ledger
        self._earn(ledger.move(action), terms)
        ended, infos = _endings(env.terminations, env.truncations), dict(env.infos)
        if not ended:  # Each of the environment's attributes is slow to reach through its wrappers.
            self._look(world, env.observe, infos, env.agents, ended, env.agent_selection)
            return
        last_seen = {a: deepcopy(env.observe(a)) for a in env.agents if ended.get(a) is False}
        while env.agent_selection in ended.keys() & env.agents and (
            ledger.has_own_last or set(env.agents) - ended.keys()
        ):
            self._earn(ledger.retire(), terms)

        def observe(agent: Any) -> Any:
            return last_seen.get(agent) if agent in ended else env.observe(agent)

        self._look(world, observe, infos | env.infos, env.agents, ended, env.agent_selection)

    def _earn(self, rewards: Rewards, terms: np.ndarray) -> None:
        for agent, reward in rewards.items():
            terms[self._place(agent), 0] += reward

    def _look(
        self,
        world: Record,
        observe: Callable[[Any], Any],
        infos: Mapping[Any, Any],
        playing: Sequence[Any],
        ended: dict[Any, bool],
        turn: Any = None,
    ) -> None:
        """Reads each observation before it asks for the next.

        Those who wait keep what they last saw, unless the episode is cut short here.
        `ended` is True for an agent that terminated, and False for one that was truncated.
        """
        alive, acts, timed_out = world["alive"], world["acts"], world["timed_out"]
        playing = [agent for agent in playing if agent not in ended]
        self._showing = observe, infos, [agent for agent in playing if turn in (None, agent)]
        cut = [a for a, died in ended.items() if not died and not timed_out[self._place(a)]]
        alive[:], acts[:] = timed_out, False
        earlier, is_last = self._seen, world["steps"] >= self._spec.max_steps
        self._seen = {i: seen for i, seen in earlier.items() if timed_out[i]}
        for agent in (*playing, *cut):
            index, is_cut = self._place(agent), agent in ended
            alive[index], timed_out[index] = True, is_cut and bool(playing)
            acts[index] = not timed_out[index] and turn in (None, agent)
            if not (acts[index] or is_cut or is_last) and index in earlier:
                self._seen[index] = earlier[index]
                continue
            try:
                if (observation := observe(agent)) is None:
                    raise ValueError(f"{agent} is in the game, and has no observation.")
                self._seen[index] = self._spaces[index].read(
                    observation, infos.get(agent), acts[index] and not is_cut
                )
                if self._ranges is not None:
                    self._ranges.add(str(agent), self._spaces[index].exact(observation))
            except GameError:
                raise
            except ValueError as error:
                raise GameError(f"At step {world.steps}, {error}") from None
        if not playing:
            world["truncated"], world["finished"] = bool(cut), not cut

    def _place(self, agent: Any) -> int:
        if agent not in self._index:
            raise GameError(f"{agent!r} takes part, and is not in possible_agents.")
        return self._index[agent]


def _endings(terminations: Mapping[Any, Any], truncations: Mapping[Any, Any]) -> dict[Any, bool]:
    cut = {agent: False for agent, is_cut in truncations.items() if is_cut}
    return cut | {agent: True for agent, died in terminations.items() if died}
