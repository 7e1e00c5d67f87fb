"""A PettingZoo or Gymnasium environment as a game. See docs/outside-games.md."""

import json
import logging
from collections.abc import Callable, Iterator, Mapping
from contextlib import closing, suppress
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import pydantic
from gymnasium import spaces
from pettingzoo import AECEnv

from sparring.engine.faults import own_code
from sparring.engine.outside.copies import Copies
from sparring.engine.outside.game import OutsideGame, elsewhere
from sparring.engine.outside.luck import seeded
from sparring.games.adapters.codec import MASK, Codec
from sparring.games.adapters.describing import agent_of, describe, fitting_shrink, shrink_images
from sparring.games.adapters.environments import EnvironmentCopy, state_size
from sparring.games.adapters.guessing import guess_sides, is_contest, random_play
from sparring.games.adapters.offsets import Offset, Ranges
from sparring.games.adapters.repeating import Seeding, find_seeding
from sparring.games.adapters.spaces import LateMaskError
from sparring.spec.errors import GameError, UserError, unknown
from sparring.spec.game import Agent, Field, Side, Term
from sparring.spec.settings import Names, Settings

_log = logging.getLogger("sparring")


class Assumptions(Settings):
    sides: dict[str, Names] | None = None
    zero_sum: bool | None = None
    """The sides compete, and the higher return wins. The returns need not cancel."""
    symmetric: bool = False
    optional_masks: bool = False
    max_steps: Annotated[int, pydantic.Field(ge=1, le=10**9)] = 10_000
    reach: Annotated[float, pydantic.Field(gt=0, le=1e9)] = 3.0
    offsets: list[Offset] | None = None
    shrink: Annotated[int, pydantic.Field(ge=1, le=64)] | None = None
    """Images are scaled down by this factor on each side."""
    state: pydantic.NonNegativeInt | None = None
    """How many numbers the environment's `state()` gives. With 0, it is not asked."""


@dataclass(frozen=True, eq=False, kw_only=True)
class EnvironmentGame(OutsideGame):
    worlds_at_once = 64
    steps_at_once = 8
    spreads = True

    start: Callable[[], Any]
    """Makes the environment itself."""
    assumed: Assumptions
    seeding: Seeding
    rendering: Callable[[], Any] | None = None
    """Makes it in the mode rgb_array, in which many environments draw at every step."""

    def for_replay(self) -> "EnvironmentGame":
        if self.rendering is None:
            return self
        agents = {agent.name: agent for agent in self.spec.agents}
        with own_code(f"while making {self.name} for rendering"):
            env = _started(self.rendering())
        made = _game(env, self.rendering, agents, self.assumed, self.seeding)
        return replace(self, copies=made.copies)

    @property
    def kinds(self) -> tuple[str, ...]:
        return ("outside", *["outside_zero_sum"] * bool(self.assumed.zero_sum), *super().kinds)

    @property
    def notes(self) -> list[str]:
        return list(_notes(self))


class SerialEnvironmentGame(EnvironmentGame):
    """Its copies all have the same luck, so one of them plays every judged game."""

    worlds_at_once = 1


def environment_game(env: Any, start: Callable[[], Any], given: Assumptions) -> EnvironmentGame:
    """`env` is a first copy, and `start` makes more. Random play fills in what is not `given`."""
    if given.shrink is None:
        seen = (describe(env.observation_space(agent)) for agent in _possible_agents(env))
        given = given.model_copy(update={"shrink": fitting_shrink(seen)})
    agents = _agents(env, given)
    if given.state is None:
        given = given.model_copy(update={"state": 0 if given.symmetric else state_size(env)})
    in_turns, sides, zero_sum = isinstance(env, AECEnv), given.sides, given.zero_sum
    if sides is not None:
        _require_everyone_once(sides, list(agents))
    first, env, seeding, ranges = env, _started(start()), Seeding(), Ranges()
    if env.unwrapped is first.unwrapped:
        raise GameError(
            "The function gave the same environment twice. Sparring plays many copies at once, "
            "so it must make a new one each time."
        )
    unsorted = {
        "sides": {"everyone": list(agents)},
        "zero_sum": False,
        "symmetric": False,
        "state": 0,
    }
    plain = given.model_copy(update=unsorted)
    with closing(_game(first, start, agents, plain, seeding, ranges)) as game:
        with suppress(GameError):  # Play will name the fault. A stored run must still open.
            seeding = find_seeding(game)
        game.copies.renews = seeding.kind == "copies differ"
        try:
            if sides is None or zero_sum is None:
                trial, names = random_play(game), list(agents)
                deviations = partial(random_play, game, deviations=True)
                at_odds = True
                if sides is None:
                    sides, at_odds = guess_sides(trial, names, in_turns, deviations)
                camps = [[*map(names.index, camp)] for camp in sides.values()]
                if zero_sum is None:
                    longer = partial(random_play, game, longer=True)
                    zero_sum = at_odds and is_contest(trial, camps, longer)
        except LateMaskError:
            return environment_game(env, start, given.model_copy(update={"optional_masks": True}))
    if seeding.warning:
        _log.warning(seeding.warning)
    assert sides is not None
    if zero_sum and len(sides) == 1:
        raise UserError("game.assume.zero_sum needs several sides. Name them in game.assume.sides.")
    offsets = ranges.offsets() if given.offsets is None else given.offsets
    assumed = given.model_copy(update={"sides": sides, "zero_sum": zero_sum, "offsets": offsets})
    return _game(env, start, _with_offsets(agents, offsets), assumed, seeding)


def _game(
    env: Any,
    start: Callable[[], Any],
    agents: Mapping[str, Agent],
    assumed: Assumptions,
    seeding: Seeding,
    ranges: Ranges | None = None,
) -> EnvironmentGame:
    assert assumed.sides is not None
    game = (SerialEnvironmentGame if seeding.kind == "in step" else EnvironmentGame)(
        about="An outside environment.",
        copies=(copies := Copies()),
        start=start,
        assumed=assumed,
        seeding=seeding,
        sides=[Side(side, [agents[name] for name in own]) for side, own in assumed.sides.items()],
        terms=[Term("reward", 1.0, "The environment's own reward.")],
        max_steps=assumed.max_steps,
        state=[Field("state", assumed.state)] if assumed.state else (),
        observe_state=elsewhere if assumed.state else None,
        symmetric=assumed.symmetric,
        turn_based=isinstance(env, AECEnv),
        legal=elsewhere if any(_codec(agent).masked for agent in agents.values()) else None,
        best_by="auto" if assumed.zero_sum else "payoff",
    )
    spec, zero_sum = game.spec, bool(assumed.zero_sum)
    copies.supply(
        lambda: EnvironmentCopy(_started(start()), spec, zero_sum, ranges),
        EnvironmentCopy(env, spec, zero_sum, ranges),
    )
    copies.search(seeding.reach)
    copies.renews = seeding.kind == "copies differ"
    return game


def _started(env: Any) -> Any:
    """Like the first, each copy is reset once before it plays. That may create its generators."""
    with seeded(0):
        env.reset(seed=0)
    return env


def _possible_agents(env: Any) -> list[Any]:
    if not getattr(env, "possible_agents", None):
        raise GameError(
            "Sparring needs the environment's possible_agents, which lists every agent."
        )
    return env.possible_agents


def _agents(env: Any, assumed: Assumptions) -> dict[str, Agent]:
    possible = _possible_agents(env)
    with seeded(0):
        started = env.reset(seed=0)
    if isinstance(env, AECEnv):
        infos = {env.agent_selection: env.infos.get(env.agent_selection)}
    else:
        infos = started[1] if isinstance(started, tuple) and len(started) == 2 else {}
    shown = {agent: MASK in (info or {}) for agent, info in infos.items() if agent in env.agents}
    agents = {}
    for agent in possible:
        seen, action = (
            env.observation_space(agent),
            describe(env.action_space(agent), assumed.reach),
        )
        about: dict[str, Any] = {
            "name": str(agent),
            "observation": describe(seen),
            "action": action,
        }
        shrink_images(about["observation"], assumed.shrink or 1)
        # An agent that has not been shown a mask yet is taken to be like the others.
        masked = isinstance(seen, spaces.Dict) and MASK in seen.spaces
        masked = masked or shown.get(agent, any(shown.values())) or assumed.optional_masks
        about |= {"optional_mask": True} if assumed.optional_masks else {}
        has_choices = Codec({**about, "masked": True}).mask_size > 0
        agents[str(agent)] = agent_of({**about, "masked": masked and has_choices})
    return agents


def _with_offsets(agents: Mapping[str, Agent], offsets: list[Offset]) -> dict[str, Agent]:
    own: dict[str, list[tuple[int, float]]] = {}
    for name, place, offset in offsets:
        if name not in agents or not 0 <= place < agents[name].observation_size:
            raise UserError(
                f"game.assume.offsets names number {place} of {name}, which this game does not "
                "have. Take that setting out, and the offsets are found again."
            )
        own.setdefault(name, []).append((place, offset))
    shifted = {n: agent_of({**json.loads(agents[n].spaces), "offsets": own[n]}) for n in own}
    return {**agents, **shifted}


def _codec(agent: Agent) -> Codec:
    return Codec(json.loads(agent.spaces))


def _require_everyone_once(sides: Mapping[str, list[str]], names: list[str]) -> None:
    listed = [name for own in sides.values() for name in own]
    for name in listed:
        if name not in names:
            raise unknown(f"game.assume.sides: {name}", "an agent of this game", names)
    for name in names:
        if listed.count(name) != 1:
            raise UserError(
                f"game.assume.sides must name each agent once, and names {name} "
                f"{listed.count(name)} times."
            )


def _notes(game: EnvironmentGame) -> Iterator[str]:
    assumed, sides = game.assumed, game.spec.sides
    camps = " against ".join(f"{s.name} ({', '.join(a.name for a in s.agents)})" for s in sides)
    if len(game.spec.agents) > 1:
        yield f"Sides: {camps}. To change them: --set game.assume.sides.NAME=[AGENT,...] for each."
    if len(sides) > 1:
        flag = f"--set game.assume.zero_sum={str(not assumed.zero_sum).lower()}"
        if assumed.zero_sum:
            rule = "the higher return wins" if len(sides) == 2 else "their returns give the places"
            yield f"They compete, so {rule}. Otherwise: {flag}."
        else:
            yield f"Nobody wins this game, so they are judged by payoff. Otherwise: {flag}."
        if not assumed.symmetric:
            yield "Each side gets its own policy. For one: --set game.assume.symmetric=true."
    if assumed.state:
        yield "Central critics and mixers see its state(). Otherwise: --set game.assume.state=0."
    if assumed.offsets:
        yield "An offset is subtracted from large numbers that vary little: game.assume.offsets."
    if assumed.shrink != 1:
        yield f"Images are scaled down {assumed.shrink} times on each side: game.assume.shrink."
    yield from game.seeding.notes()
    if assumed.optional_masks:
        yield "Where a step has no mask, every action is legal: game.assume.optional_masks."
    yield f"An episode is cut short at {assumed.max_steps:,} steps: game.assume.max_steps."
    if any(head.get("is_cut") for agent in game.spec.agents for head in _codec(agent).heads):
        yield f"An action without a bound reaches {assumed.reach:g} at most: game.assume.reach."
