"""An episode of a replay as a GIF. It draws the shapes that static/painter.js draws."""

import base64
from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from typing import Any

import matplotlib
from PIL import Image, ImageDraw, ImageFont

from sparring.engine.contract import Game
from sparring.spec.errors import UserError
from sparring.store.files import atomically
from sparring.viewer import wording
from sparring.viewer.frames import PICTURE, Frame

PIXELS, FINER = 480, 2
"""The longer edge. Frames are drawn that many times finer, and shrunk, which smooths them."""
TEXT, LINE_HEIGHT, BACKGROUND = 13 * FINER, 20 * FINER, "#f6f7f8"
FRAME_MILLISECONDS, LAST_MILLISECONDS, SHORTEST_MILLISECONDS = 120, 1200, 2500


def write_gif(game: Game, replay: Mapping[str, Any], path: Path) -> None:
    """The games of the first match, one after the other."""
    match, pictures, durations = replay["matches"][0], [], list[int]()
    for episode in match["episodes"]:
        if not any(episode["frames"]):
            raise UserError(f"{game.label} has no picture for a GIF. Write an .html file instead.")
        for frame, payoffs in zip(episode["frames"], episode["payoffs"], strict=True):
            sides = zip(game.spec.side_names, match["players"], payoffs, strict=True)
            lines = [
                f"{side}: {name}, payoff {wording.number(paid or 0)}" for side, name, paid in sides
            ]
            image = _Painter(replay, frame, lines).image.reduce(FINER)
            pictures.append(image.quantize(64, dither=Image.Dither.NONE))
        each = max(FRAME_MILLISECONDS, SHORTEST_MILLISECONDS // len(episode["frames"]))
        durations += [each] * (len(episode["frames"]) - 1) + [LAST_MILLISECONDS]
    first, *rest = pictures
    with atomically(path) as partial:
        first.save(partial, "gif", save_all=True, append_images=rest, duration=durations, loop=0)


class _Painter:
    """Has a method for each kind of shape, which takes that shape's fields."""

    def __init__(self, stage: Mapping[str, Any], frame: Frame, lines: Sequence[str]) -> None:
        self._colours, self._font = stage["colours"], _font()
        self._left, bottom, right, self._top = self._frame = stage["frame"]
        width, height, picture = right - self._left, self._top - bottom, None
        if frame and frame[0][0] == PICTURE:
            picture, frame = Image.open(BytesIO(base64.b64decode(frame[0][1]))), []
            width, height = picture.size
        self._scale = FINER * PIXELS / max(width, height)
        size = round(width * self._scale), round(height * self._scale)
        field = (
            picture.convert("RGB").resize(size) if picture else Image.new("RGB", size, BACKGROUND)
        )
        self._pen = ImageDraw.Draw(field, "RGBA")
        for kind, *fields in frame:
            if None not in fields[:4]:
                getattr(self, f"_{kind.lower()}")(*fields)

        above = LINE_HEIGHT * len(lines) + TEXT // 2
        self.image = Image.new("RGB", (size[0], size[1] + above), "white")
        self.image.paste(field, (0, above))
        for side, line in enumerate(lines):
            # An outside game's picture has colours of its own.
            text, colour = (line, "ink") if picture else (f"● {line}", side)
            at = TEXT // 2, TEXT // 3 + LINE_HEIGHT * side
            ImageDraw.Draw(self.image).text(at, text, self._colour(colour), self._font)

    def _at(self, x: float, y: float) -> tuple[float, float]:
        return (x - self._left) * self._scale, (self._top - y) * self._scale

    def _colour(self, colour: Any) -> str:
        return self._colours.get(str(colour), self._colours["neutral"])

    def _circle(
        self, x: float, y: float, radius: float, colour: Any, filled: bool, agent: Any
    ) -> None:
        left, bottom, right, top = self._frame
        near = min(max(x, left), right), min(max(y, bottom), top)
        if agent is not None and near != (x, y):  # An agent beyond the picture shows at its edge.
            (x, y), filled = near, False
        ink, pixels = self._colour(colour), max(radius * self._scale, FINER)
        fill, outline = (ink, None) if filled else (None, ink)
        self._pen.circle(self._at(x, y), pixels, fill, outline, FINER + 1)

    def _bar(self, x: float, y: float, wide: float, high: float, colour: Any, share: float) -> None:
        left, ink = x - abs(wide) / 2, self._colour(colour)
        for part, fill in ((1.0, f"{ink[:7]}33"), (min(share or 0, 1), ink)):
            if part > 0:
                top, bottom = y + abs(high) / 2, y - abs(high) / 2
                self._pen.rectangle(
                    [self._at(left, top), self._at(left + part * abs(wide), bottom)], fill
                )

    def _line(self, x: float, y: float, to_x: float, to_y: float, colour: Any) -> None:
        self._pen.line([self._at(x, y), self._at(to_x, to_y)], self._colour(colour), FINER + 1)

    def _label(self, x: float, y: float, text: str, colour: Any) -> None:
        halo: dict[str, Any] = {"stroke_width": FINER + 1, "stroke_fill": "white"}
        self._pen.text(self._at(x, y), str(text), self._colour(colour), self._font, "mm", **halo)


def _font() -> ImageFont.FreeTypeFont:
    return ImageFont.truetype(Path(matplotlib.get_data_path(), "fonts/ttf/DejaVuSans.ttf"), TEXT)
