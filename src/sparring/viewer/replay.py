"""Chooses the games that a page replays, and packs them for the viewer."""

import base64
import gzip
import json
import logging
import math
from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.judging.entrants import Entrants
from sparring.judging.plan import affordable_steps, game_length
from sparring.players.base import Player
from sparring.players.lookup import (
    RANDOM,
    find_player,
    greedy_steps,
    located,
    mixture_of,
    mixture_player,
    scripts,
    sides_for,
    temperature_of,
    trained_sides,
)
from sparring.players.mask_rules import under_rules
from sparring.rollout.match import Arena
from sparring.spec.errors import UserError
from sparring.spec.game import Field, Part
from sparring.spec.layout import layout_of
from sparring.store.folder import RunFolder
from sparring.viewer import wording
from sparring.viewer.frames import stage_of
from sparring.viewer.recorder import record
from sparring.viewer.recording import MAX_FRAMES, Recording

EPISODES = 3
LONG_GAME = 1000
"""A game that may take more steps than this shows one episode of each match."""
MAX_SHAPES = 300_000
"""For a report's named matches, and as many again for its heat map. A shape packs to 10 bytes."""
MAX_CELLS = 400
"""A larger heat map has no replays."""
REPLAY_SHARE = 0.05
"""Of an outside game's training steps: for the heat map's replays, and for games that never end."""
REPLAY_KEY = 200

_log = logging.getLogger("sparring")


class Seat(NamedTuple):
    name: str
    player: Player


class Booking(NamedTuple):
    """A match to record."""

    seats: Sequence[Seat]
    episodes: int
    shapes: int
    """The budget of each episode."""
    most_frames: int = MAX_FRAMES
    horizon: float = math.inf


def replays(
    game: Game, folder: RunFolder, judged: bool, seed: int, mask_rules: Sequence[str] = ()
) -> dict[str, Any] | None:
    """A report's matches: the best players', then one for each cell of the heat map."""
    if not folder.snapshot_steps():
        return None
    entrants = Entrants(game, {"": folder})
    lineups = _lineups(entrants, "best" if judged else "last", mask_rules)
    cells = _cells(game, folder, mask_rules) if judged else []
    episodes, horizon = episodes_of(game), math.inf
    if not game.cost.in_bulk:
        steps, length = affordable_steps(game, entrants.steps, REPLAY_SHARE), game_length(entrants)
        cells = cells if len(cells) * length <= steps else []
        if length >= game.max_steps:
            horizon = min(math.ceil(steps / len(lineups)), LONG_GAME)
    shapes = MAX_SHAPES // (len(lineups) * episodes)
    bookings = [Booking(seats, episodes, shapes, horizon=horizon) for seats in lineups]
    bookings += [Booking(seats, 1, MAX_SHAPES // len(cells), horizon=horizon) for seats in cells]
    return {**replay_of(game, bookings, seed), "first_cell": len(lineups) if cells else None}


def record_match(arena: Arena, seats: Sequence[Seat], seed: int, shapes: int) -> dict[str, Any]:
    """The first games that `seed` stands for, each in no more than about `shapes` shapes."""
    return replay_of(arena.game, [Booking(seats, EPISODES, shapes)], seed)["matches"][0]


def replay_of(game: Game, bookings: Sequence[Booking], seed: int) -> dict[str, Any]:
    """Plays the matches, each on the same seeds, and gives what the viewer reads."""
    recordings = [
        [Recording(game, b.shapes, b.most_frames, b.horizon) for _ in range(b.episodes)]
        for b in bookings
    ]
    record(
        game,
        [[seat.player for seat in b.seats] for b in bookings for _ in range(b.episodes)],
        np.concatenate([world_seeds(b.episodes, seed, REPLAY_KEY) for b in bookings]),
        [recording for own in recordings for recording in own],
        np.random.default_rng([seed, REPLAY_KEY]),
    )
    matches = [
        {
            "players": [seat.name for seat in b.seats],
            "episodes": [recording.episode() for recording in own],
        }
        for b, own in zip(bookings, recordings, strict=True)
    ]
    return {**stage_of(game), **_description(game), "matches": matches}


def packed(replay: Mapping[str, Any]) -> dict[str, Any]:
    """Each match's episodes as gzip in Base64, which the viewer opens when it needs them."""

    def pack(episodes: Any) -> str:
        text = json.dumps(episodes, separators=(",", ":"), allow_nan=False)
        return base64.b64encode(gzip.compress(text.encode(), 6, mtime=0)).decode()

    matches = [
        {**match, "count": len(match["episodes"]), "episodes": pack(match["episodes"])}
        for match in replay["matches"]
    ]
    return {"first_cell": None, **replay, "matches": matches}


def _description(game: Game) -> dict[str, Any]:
    """The names for what the agents see, choose and earn."""
    spec, layout = game.spec, layout_of(game.spec)

    def described(part: Part) -> dict[str, Any]:
        if isinstance(part, Field):
            return {"name": part.name, "size": part.size}
        return {"name": part.name, "count": part.count, "fields": [*map(described, part.fields)]}

    heads = [
        {
            "name": slot.name,
            "discrete": slot.discrete,
            "size": slot.size,
            "action": slot.action.start,
            "output": slot.output.start,
            "low": layout.low[:, slot.action].min(0).tolist(),
            "high": layout.high[:, slot.action].max(0).tolist(),
            "counts_for": slot.counts_for,
            "names": list(game.choice_names.get(slot.name, ())),
        }
        for slot in layout.slots
    ]
    agents = [
        {"parts": [*map(described, agent.observation)], "heads": np.flatnonzero(has).tolist()}
        for agent, has in zip(spec.agents, layout.has, strict=True)
    ]
    return {"heads": heads, "agents": agents, "terms": [term.name for term in spec.terms]}


def episodes_of(game: Game) -> int:
    return 1 if game.max_steps > LONG_GAME else EPISODES


def _lineups(entrants: Entrants, which: str, rules: Sequence[str]) -> list[list[Seat]]:
    """The trained players against each other, then each against the scripts, `random` last."""
    game, folder, sides = entrants.game, entrants.runs[""], range(len(entrants.game.spec.sides))

    def seat(side: int) -> Seat:
        mixture, greedy = mixture_of(folder, which, side), greedy_steps(folder, which, side)
        player = mixture_player(folder, mixture, game.spec, side, greedy, temperature_of(folder))
        kind = "snapshot" if len(mixture) == 1 else "mixture"
        return Seat(f"{which} {kind}", under_rules(player, game, rules))

    known = trained_sides(folder)[1]
    trained = {side: seat(side) for side in sides if side in known}
    lineups = [list(trained.values())] if len(trained) == len(sides) else []
    if len(sides) == 1:
        return lineups + [[_script(name, game, folder, 0)] for name in scripts(game, 0)[::-1]]
    for own in [*trained][: 1 if entrants.mirrored else None]:
        rivals = game.spec.rivals(own)
        for name in reversed(dict.fromkeys(n for side in rivals for n in scripts(game, side))):
            lineups.append(
                [trained[own] if s == own else _script(name, game, folder, s) for s in sides]
            )
    return lineups


def _script(name: str, game: Game, folder: RunFolder, side: int) -> Seat:
    """`random` takes a side that the named one cannot."""
    name = name if side in sides_for(name, game) else RANDOM
    return Seat(wording.player(name), find_player(located(name, folder.path), game, side))


def _cells(game: Game, folder: RunFolder, rules: Sequence[str]) -> list[list[Seat]]:
    """The pairs of the verdict's table, row by row."""
    verdict = folder.read_verdict()
    table, entries = verdict["table"], list(verdict["sides"].values())
    if not table or len(table["rows"]) * len(table["columns"]) > MAX_CELLS:
        return []

    sides, trained = range(len(game.spec.sides)), trained_sides(folder)[1]
    first = trained[0] if len(sides) > 2 else 0

    @cache
    def seat(name: str, side: int) -> Seat:
        stored = next(one for one in entries[-(side > 0)]["players"] if one["name"] == name)
        if stored["kind"] == "script":
            return _script(name, game, folder, side)
        if side not in trained:
            return _script(RANDOM, game, folder, side)
        mixture = {int(step): share for step, share in stored["snapshots"].items()}
        greedy = mixture if stored["greedy"] else ()
        player = mixture_player(folder, mixture, game.spec, side, greedy, verdict["temperature"])
        return Seat(wording.player(name), under_rules(player, game, rules))

    try:
        return [
            [seat(row if side == first else column, side) for side in sides]
            for row in table["rows"]
            for column in table["columns"]
        ]
    except UserError as error:
        _log.warning("The heat map has no replays. %s", error)
        return []
