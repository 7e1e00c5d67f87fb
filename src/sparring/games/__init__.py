"""Games, and everything that a game's author imports. See docs/writing-a-game.md."""

from sparring.core.spec import Agent, Continuous, Discrete, Field, Group, Side, Term
from sparring.games.chance import integer, normal, uniform
from sparring.games.contract import Bot, Game, MaskRule, finish
from sparring.games.people import Controls, direction
from sparring.games.records import DRAW, Record, record
from sparring.games.registry import load_game
from sparring.games.shapes import Bar, Circle, Label, Line, Shape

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
    "Record",
    "Shape",
    "Side",
    "Term",
    "direction",
    "finish",
    "integer",
    "load_game",
    "normal",
    "record",
    "uniform",
]
