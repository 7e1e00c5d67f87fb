"""Games, and everything that a game's author imports. See docs/writing-a-game.md."""

from sparring.engine.chance import integer, normal, uniform
from sparring.engine.contract import Bot, Game, MaskRule, finish, knock_out
from sparring.engine.controls import Controls, direction
from sparring.engine.records import DRAW, Record, record
from sparring.engine.shapes import Bar, Circle, Label, Line, Shape
from sparring.games.registry import load_game
from sparring.spec.game import Agent, Continuous, Discrete, Field, Group, Mirror, Side, Term

__all__ = [
    "DRAW",
    "Agent",
    "Bar",
    "Bot",
    "Circle",
    "Continuous",
    "Controls",
    "Discrete",
    "Field",
    "Game",
    "Group",
    "Label",
    "Line",
    "MaskRule",
    "Mirror",
    "Record",
    "Shape",
    "Side",
    "Term",
    "direction",
    "finish",
    "integer",
    "knock_out",
    "load_game",
    "normal",
    "record",
    "uniform",
]
