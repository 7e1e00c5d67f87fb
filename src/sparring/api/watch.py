"""`watch`: some games between named players, as a page or a GIF."""

from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from sparring.api.naming import GameLike, PlayerLike, game_name, player_name
from sparring.api.opening import mask_rules_in, whole_number
from sparring.api.seating import game_for, seat_players
from sparring.players.lookup import is_python
from sparring.spec.errors import UserError
from sparring.store.code import takes_trust
from sparring.store.files import write_text
from sparring.store.folder import StrPath
from sparring.training.machine import tuned
from sparring.viewer import wording
from sparring.viewer.animation import write_gif
from sparring.viewer.recording import MAX_FRAMES
from sparring.viewer.replay import Booking, Seat, episodes_of, packed, replay_of
from sparring.viewer.templating import render

MAX_WATCHED = 20
MAX_SHAPES = 1_500_000
MAX_PAGE_FRAMES, MAX_GIF_FRAMES = 4000, 1000
"""The first for each game, the second for all."""


@takes_trust
def watch(
    game: GameLike,
    *players: PlayerLike,
    out: StrPath = "replay.html",
    games: int | None = None,
    seed: int = 0,
    settings: Mapping[str, Any] | None = None,
    trust_code: bool = False,
) -> Path:
    """One player for each side. Writes `out`, which ends in .html or .gif, and returns its path."""
    path, seed = Path(out), whole_number("seed", seed, 0, 2**63)
    is_gif = path.suffix.lower() == ".gif"
    if path.is_dir() or not (is_gif or path.suffix.lower() in (".html", ".htm")):
        raise UserError(f"{path} should name a file that ends in .html or .gif.")
    games = None if games is None else whole_number("games", games, 1, MAX_WATCHED)
    names, (rules, options) = [player_name(player) for player in players], mask_rules_in(settings)
    played = game_for(game_name(game), names, options, trust_code)
    with tuned(0), closing(played):
        seats = list(map(Seat, map(_short, names), seat_players(played, names, rules)))
        games = games or episodes_of(played)
        frames = min(MAX_FRAMES, MAX_GIF_FRAMES // games) if is_gif else MAX_PAGE_FRAMES
        replay = replay_of(played, [Booking(seats, games, MAX_SHAPES // games, frames)], seed)
    if is_gif:
        write_gif(played, replay, path)
    else:
        write_text(path, render("watch.html", {"game": played, "replay": packed(replay)}))
    return path


def _short(name: str) -> str:
    """A replay is for showing to others, who need not read where a run lies."""
    if is_python(name):
        return wording.player(name)
    return "/".join(Path(name).parts[1:][-2:]) if Path(name).is_absolute() else name
