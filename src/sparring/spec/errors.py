"""The errors that are shown as a short message, and the wording they share."""

import difflib
from collections.abc import Iterable

from sparring.spec.text import printable


class SparringError(Exception):
    """A failure whose message says all that the user needs. The command exits with 1."""

    def __str__(self) -> str:
        return printable(super().__str__())


class UserError(SparringError, ValueError):
    """A mistake in what the user asked for. The command exits with 2."""


class GameError(UserError):
    """A game broke the contract, or one of its rules cannot be compiled."""


class DivergedError(SparringError):
    """A loss or a gradient stopped being a finite number."""


def unknown(name: str, kind: str, choices: Iterable[str]) -> UserError:
    """The error for a name that is not among `choices`, with the nearest one that is."""
    return UserError(f"{name} is not {kind}.{suggestion(name, choices)}")


def suggestion(name: str, choices: Iterable[str]) -> str:
    """A sentence or two, with a leading space, that point from `name` to a valid choice."""
    choices = list(choices)
    if not choices:
        return " There is none to choose from."
    section = name.rfind(".") + 1  # One that all share would make them look alike.
    if not all(c.startswith(name[:section]) and c[section:].isidentifier() for c in choices):
        section = 0
    typed = name[section:].casefold()
    likeness, nearest = max(
        (difflib.SequenceMatcher(None, choice[section:].casefold(), typed).ratio(), choice)
        for choice in choices
    )
    if likeness >= 0.7 or len(choices) == 1:
        return f" Did you mean {nearest}?"
    listed = ", ".join(choice[section:] for choice in choices)
    return f" Did you mean {nearest}? The choices are {listed}."
