"""What a game draws or renders, as the page's painter reads it."""

import base64
import math
from collections.abc import Iterable
from io import BytesIO
from typing import Any, get_args

import numpy as np
from matplotlib.colors import CSS4_COLORS
from PIL import Image

from sparring.engine.contract import Game
from sparring.engine.faults import own_code
from sparring.engine.places import places_of
from sparring.engine.records import DRAW, Record
from sparring.engine.shapes import PlainColour, Shape
from sparring.viewer import wording
from sparring.viewer.palette import ROLES, SIDES

Frame = list[list[Any]]
"""For each shape: its kind, then its fields in the order in which its class declares them."""

PICTURE = "Picture"
"""The kind of the one shape in a frame that an outside game rendered."""
PICTURE_PIXELS = 480


def stage_of(game: Game) -> dict[str, Any]:
    """What the painter needs before the first frame."""
    colours = {
        **{name: CSS4_COLORS[name] for name in get_args(PlainColour)},
        **{str(side): colour for side, colour in enumerate(SIDES[: max(len(game.spec.sides), 2)])},
        **ROLES,
    }
    return {"frame": game.frame, "colours": colours}


def drawn(game: Game, shapes: Iterable[Shape]) -> Frame:
    """Numbers keep the digits that can show on a screen."""
    digits = max(2, 3 - math.floor(math.log10(game.frame[2] - game.frame[0])))
    with own_code(f"while drawing {game.label}"):
        return [
            [type(shape).__name__, *(_plain(value, digits) for value in vars(shape).values())]
            for shape in shapes
        ]


def rendered(pixels: np.ndarray) -> Frame:
    picture, file = Image.fromarray(np.ascontiguousarray(pixels, np.uint8)), BytesIO()
    picture.thumbnail((PICTURE_PIXELS, PICTURE_PIXELS), reducing_gap=1.0)
    picture.save(file, "webp", quality=70, method=0)
    return [[PICTURE, base64.b64encode(file.getvalue()).decode()]]


def outcome(game: Game, world: Record) -> str:
    names, payoffs, winner = game.spec.side_names, world.payoff, int(world.winner)
    if len(names) == 1:
        return f"Payoff: {wording.number(payoffs[0])}."
    paid = ", ".join(f"{n} {wording.number(p)}" for n, p in zip(names, payoffs, strict=True))
    if winner == DRAW and not game.may_have_winners:
        return f"Payoffs: {paid}."
    places = places_of(np.array([winner]), world[-1][None])[0]
    if len(names) > 2 and np.ptp(places):
        order = [" = ".join(np.array(names)[places == place]) for place in np.unique(places)]
        return f"Places: {', '.join(order)}.\nPayoffs: {paid}."
    return ("A draw." if winner == DRAW else f"Winner: {names[winner]}.") + f"\nPayoffs: {paid}."


def _plain(value: Any, digits: int) -> Any:
    """A value that JSON can hold. Rules hand over NumPy's numbers."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, float):
        return round(value, digits) if math.isfinite(value) else None
    return value
