"""Plays a few games of a run's best players, and records what the game draws."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from sparring.games.batch import Batch, world_seeds
from sparring.games.contract import Game
from sparring.games.records import DRAW
from sparring.games.shapes import Shape
from sparring.judging.entrants import Field
from sparring.players.base import Player
from sparring.players.lookup import find_player, mixture_of, mixture_player, scripts
from sparring.reporting import wording
from sparring.reporting.palette import ROLES, SIDES
from sparring.rollout.match import Arena
from sparring.runs.folder import RunFolder

EPISODES = 3
MAX_FRAMES = 300
"""For one episode."""
LONG_GAME = 1000
"""A game that may take more steps than this shows one episode of each match."""
MAX_SHAPES = 80_000
"""For a whole page, where a shape takes about 40 bytes."""
REPLAY_KEY = 200


class Seat(NamedTuple):
    name: str
    player: Player


def replays(game: Game, folder: RunFolder, judged: bool, seed: int) -> dict[str, Any] | None:
    """What the viewer reads. There is nothing to show without `game.draw` or a snapshot."""
    if game.draw is None or not folder.snapshot_steps():
        return None
    arena, lineups = Arena(game), _lineups(game, folder, "best" if judged else "last")
    shapes = MAX_SHAPES // (len(lineups) * _episodes(game))
    return {
        "frame": game.frame,
        "colours": {**{str(side): colour for side, colour in enumerate(SIDES)}, **ROLES},
        "matches": [record_match(arena, seats, seed, shapes) for seats in lineups],
    }


def record_match(arena: Arena, seats: Sequence[Seat], seed: int, shapes: int) -> dict[str, Any]:
    """The first games that `seed` stands for, each in no more than about `shapes` shapes."""
    game = arena.game
    reels = [_Reel(game, shapes) for _ in range(_episodes(game))]

    def watch(batch: Batch) -> None:
        for row, reel in enumerate(reels):
            reel.see(batch.worlds[row], int(batch.steps[row]), bool(batch.over[row]))

    seeds, rng = (
        world_seeds(len(reels), seed, REPLAY_KEY),
        np.random.default_rng([seed, REPLAY_KEY]),
    )
    batch = arena.play([seat.player for seat in seats], seeds, rng, watch)
    return {
        "players": [seat.name for seat in seats],
        "episodes": [
            {
                "steps": list(reel.frames),
                "frames": list(reel.frames.values()),
                "outcome": _outcome(game, int(batch.winner[row]), batch.payoffs[row]),
            }
            for row, reel in enumerate(reels)
        ],
    }


def _episodes(game: Game) -> int:
    return 1 if game.max_steps > LONG_GAME else EPISODES


def _lineups(game: Game, folder: RunFolder, which: str) -> list[list[Seat]]:
    """The trained players against each other, then each against the scripts, `random` last."""
    field, sides = Field(game, {"": folder}), range(len(game.spec.sides))
    trained = {
        side: Seat(
            f"{which} {'snapshot' if len(mixture) == 1 else 'mixture'}",
            mixture_player(folder, mixture, game.spec, side),
        )
        for side in sides
        if field.snapshots[0 if field.mirrored else side]
        and (mixture := mixture_of(folder, which, side))
    }
    scripted = [
        [Seat(name, find_player(name, game, side)) for name in reversed(scripts(game, side))]
        for side in sides
    ]
    lineups = [list(trained.values())] if len(trained) == len(sides) else []
    if len(sides) == 1:
        return lineups + [[script] for script in scripted[0]]
    if 0 in trained:
        lineups += [[trained[0], script] for script in scripted[1]]
    if 1 in trained and not field.mirrored:
        lineups += [[script, trained[1]] for script in scripted[0]]
    return lineups


class _Reel:
    """One episode's frames by step: evenly spaced, and always with the first and the last."""

    def __init__(self, game: Game, shapes: int) -> None:
        assert game.draw is not None
        self.frames: dict[int, list[list[Any]]] = {}
        self._draw, self._most_shapes, self._stride = game.draw, shapes, 1

    def see(self, world: Any, step: int, over: bool) -> None:
        if step in self.frames or (step % self._stride and not over):
            return
        self.frames[step] = [_encoded(shape) for shape in self._draw(world)]
        while len(self.frames) > 2 and self._is_too_long():
            self._stride *= 2
            self.frames = {
                at: frame
                for at, frame in self.frames.items()
                if at % self._stride == 0 or (over and at == step)
            }

    def _is_too_long(self) -> bool:
        shapes = sum(map(len, self.frames.values()))
        return len(self.frames) > MAX_FRAMES or shapes > self._most_shapes


def _encoded(shape: Shape) -> list[Any]:
    """The shape's kind, then its fields in the order in which its class declares them."""
    fields: Mapping[str, Any] = vars(shape)
    return [type(shape).__name__, *map(_plain, fields.values())]


def _plain(value: Any) -> Any:
    """A value that JSON can hold. Rules hand over NumPy's numbers."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return round(value, 3) if np.isfinite(value) else None
    return value


def _outcome(game: Game, winner: int, payoffs: np.ndarray) -> str:
    names = game.spec.side_names
    if len(names) == 1:
        return f"Payoff: {wording.number(payoffs[0])}."
    paid = ", ".join(f"{n} {wording.number(p)}" for n, p in zip(names, payoffs, strict=True))
    return ("A draw." if winner == DRAW else f"Winner: {names[winner]}.") + f"\nPayoffs: {paid}."
