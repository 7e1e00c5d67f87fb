"""Checks a user's game before it trains, by playing it without compiling.

Some faults, such as a bot's illegal action, would otherwise show only as bad learning.
"""

import time
import warnings
from collections.abc import Iterator

import numpy as np

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.contract import Bot, Game
from sparring.engine.faults import own_code
from sparring.engine.precision import warn_of_coarse_fields
from sparring.engine.teams import are_uneven
from sparring.spec.errors import GameError

WORLDS = 4
MAX_STEPS = 500
SECONDS = 1.5
"""The uncompiled game is played for this long or for MAX_STEPS, and for at least a few steps."""


def check_rules(game: Game) -> None:
    """Raises a GameError at the first fault."""
    seeds = world_seeds(WORLDS, 0)
    with own_code("while checking the game"):
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", RuntimeWarning)  # The batch names a NaN's field.
            trace, deadline = [], time.monotonic() + SECONDS
            for seen in _play(Batch(game, seeds, interpreted=True), MAX_STEPS):
                trace.append(seen)
                if len(trace) >= 8 and time.monotonic() > deadline:
                    break
            _require_same(trace, _play(Batch(game, seeds, interpreted=True), len(trace)))
        warn_of_coarse_fields(game.spec, np.concatenate([outputs[0] for outputs in trace]))
        for _ in _play(Batch(game, seeds), len(trace)):
            pass
        if game.turn_based and len(game.spec.agents) > 1:
            _require_turns(Batch(game, seeds))


def check_bot(game: Game, bot: Bot, side: int) -> None:
    """Plays it against random moves, compiled, and raises a GameError at an illegal action."""
    batch, rng = Batch(game, world_seeds(1, 0)), np.random.default_rng(0)
    for _ in range(min(WORLDS * game.max_steps, MAX_STEPS)):
        batch.actions[:] = batch.layout.random_actions(slice(None), batch.masks, rng)
        _check_bot(batch, bot, side, 0)
        batch.step()
        batch.restart()


def _require_turns(batch: Batch) -> None:
    """Otherwise a learner takes the moves that the rules ignore for its own, and learns little."""
    rng = np.random.default_rng(0)
    for _ in range(MAX_STEPS):
        if not batch.acts[~batch.over].all():
            return
        if batch.over.all():
            raise GameError(
                "The game is turn_based, but every agent acts at every step. In reset and step, "
                "set world.acts[me] to True for whoever moves next, and to False for the others."
            )
        batch.actions[:] = batch.layout.random_actions(slice(None), batch.masks, rng)
        batch.step()


def uneven_terms(game: Game, side: int) -> set[str]:
    """The terms of which, under random play, a side's present agents earn different amounts."""
    spec, members, rng = game.spec, game.spec.members(side), np.random.default_rng(0)
    if len(spec.sides[side].agents) == 1 or all(term.shared for term in spec.terms):
        return set()
    batch = game.batch(world_seeds(128 if game.cost.in_bulk else WORLDS, 0))
    uneven = np.zeros(len(spec.terms), bool)
    for _ in range(min(spec.max_steps, MAX_STEPS)):
        batch.actions[:] = batch.layout.random_actions(slice(None), batch.masks, rng)
        before = (batch.alive & ~batch.timed_out)[:, members]
        batch.step()
        after = (batch.alive & ~batch.timed_out)[:, members]
        uneven |= are_uneven(batch.terms[:, members], before, after)
        batch.restart()
    return {term.name for term, differs in zip(spec.terms, uneven, strict=True) if differs}


def _play(batch: Batch, steps: int) -> Iterator[list[np.ndarray]]:
    """Random legal actions, with each bot in one world in turn. Yields each step's outputs."""
    rng, game, sides = np.random.default_rng(0), batch.game, range(len(batch.spec.sides))
    for step in range(steps):
        for side in sides:
            members = batch.spec.members(side)
            batch.actions[:, members] = batch.layout.random_actions(
                members, batch.masks[:, members], rng
            )
            if bots := list(game.bots_for(side).values()):
                # The first world has bots on every side; each side has them in one more.
                for world in (0, 1 + side % (WORLDS - 1)):
                    _check_bot(batch, bots[(step // 8 + world) % len(bots)], side, world)
        batch.step()
        _check_masks(batch)
        if step % 16 == 0 and game.draw is not None:
            list(game.draw(batch.worlds[0]))
        outputs = (batch.observations, batch.own_states, batch.masks, batch.terms, batch.winner)
        yield [array.copy() for array in outputs]
        batch.restart()


def _check_bot(batch: Batch, bot: Bot, side: int, world: int) -> None:
    batch.run_bot(bot, side, np.array([world]))
    layout, members = batch.layout, batch.spec.members(side)
    for agent in np.flatnonzero(batch.acts[world, members]) + members.start:
        action, name = batch.actions[world, agent], batch.spec.agents[agent].name
        where = f"At step {batch.steps[world]}, bot:{bot.name} chose {action.tolist()} for {name}"
        if head := layout.illegal_head(agent, action, batch.masks[world, agent]):
            raise GameError(f"{where}, which is not a legal {head}. A bot sets action.{head}.")
        if (action < layout.low[agent] - 1e-4).any() or (action > layout.high[agent] + 1e-4).any():
            bounds = f"{layout.low[agent].tolist()} to {layout.high[agent].tolist()}"
            raise GameError(f"{where}, which is outside the bounds {bounds}.")


def _check_masks(batch: Batch) -> None:
    if (batch.masks & ~batch.layout.full_mask).any():
        raise GameError("The rule legal allowed a choice that the agent's head does not have.")


def _require_same(first: list[list[np.ndarray]], second: Iterator[list[np.ndarray]]) -> None:
    for step, (one, other) in enumerate(zip(first, second, strict=True), start=1):
        if not all(map(np.array_equal, one, other)):
            raise GameError(
                f"The same seed gave two different games, by step {step}. Draw random numbers with "
                "uniform(world, ...), integer(world, ...) or normal(world), not with random or "
                "numpy.random, and keep all that changes in the world."
            )
