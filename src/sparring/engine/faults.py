"""Messages that lead from a fault in a game to the line or the field that caused it."""

import linecache
import logging
import re
import traceback
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from types import CodeType

import numba
import numpy as np

from sparring.spec.errors import GameError, SparringError
from sparring.spec.game import GameSpec, Part

Place = tuple[str, int]

_LIBRARIES = [Path(file).parents[up] for file, up in ((__file__, 1), (np.__file__, 0))]
_NUMBA = Path(numba.__file__).parent
_LIBRARIES += [_NUMBA, Path(traceback.__file__).parent]
_INSTALLED = {"site-packages", "dist-packages"}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_PLACE = re.compile(r'File "(.+?)", line (\d+)|(?: at|Raised from) (.+?) \((\d+)(?::\d+)?\)')
_RECORD = re.compile(r"(unaligned )?Record\(.*;(True|False)\)")
_BOILERPLATE = ("Failed in ", "During: ", 'File "')


def compile_error(error: Exception) -> GameError:
    """Numba's report, cut down to the user's own line and the reason."""
    text = _COLOURS.sub("", str(error))
    with_notes = "\n".join([text, *getattr(error, "__notes__", ())])
    places = [(a or c, int(b or d)) for a, b, c, d in _PLACE.findall(with_notes)]
    text = text.partition(". Raised from ")[0] or type(error).__name__
    lines = [line.strip() for line in _RECORD.sub("record", text).splitlines()]
    lines = [line for line in lines if line and not line.startswith(_BOILERPLATE)]
    wanted = 2 if lines[0].endswith(":") else 1
    return GameError(
        f"{_first_own(places)}\n"
        f"This rule cannot be compiled: {' '.join(lines[:wanted])[:400]}\n"
        "Rules may use numbers, loops, tuples, the world's fields, math, and other such functions."
    )


def raised_error(error: BaseException, doing: str) -> GameError:
    """An exception from the user's code, with the innermost line of theirs first."""
    places = _places(error)
    if isinstance(error, SyntaxError):
        places.insert(0, (error.filename or "", error.lineno or 0))
    return GameError(f"{_first_own(places)}\n{type(error).__name__} {doing}: {error}")


def raise_at(error: BaseException, code: CodeType, line: int) -> None:
    """Raises an exception of compiled code again, from a frame at the line that caused it."""
    stand_in = compile("\n" * (line - 1) + "raise error", code.co_filename, "exec")
    exec(stand_in.replace(co_name=code.co_name), {"error": error.with_traceback(None)})


def tell_where_stuck(interrupt: KeyboardInterrupt) -> None:
    places = _places(interrupt)
    was_compiling = any(Path(file).is_relative_to(_NUMBA) for file, _ in places)
    if not was_compiling and (own := _own(places)):
        logging.getLogger("sparring").warning("Interrupted in a rule, at %s", _quote(*own[0]))


@contextmanager
def own_code(doing: str) -> Iterator[None]:
    """Turns what the user's code raises into a message about their line."""
    try:
        yield
    except SparringError:
        raise
    except Exception as error:
        raise raised_error(error, doing) from error


def _places(error: BaseException) -> list[Place]:
    """The lines of its traceback, from the innermost."""
    frames = traceback.extract_tb(error.__traceback__)
    return [(frame.filename, frame.lineno or 0) for frame in reversed(frames)]


def _own(places: Sequence[Place]) -> list[Place]:
    """The user's: first those in their files, then in what they installed, then in no file."""

    def is_ours(file: str) -> bool:
        if Path(file).is_file():
            return any(map(Path(file).resolve().is_relative_to, _LIBRARIES))
        is_cell = file in linecache.cache  # A notebook keeps its cells' source there.
        return not (is_cell or file.startswith("<")) or file.startswith("<frozen")

    def rank(place: Place) -> tuple[bool, bool]:
        return place[0].startswith("<"), bool(_INSTALLED & set(Path(place[0]).parts))

    return sorted((place for place in places if not is_ours(place[0])), key=rank)


def _first_own(places: Sequence[Place]) -> str:
    found = _own(places) or [place for place in places if Path(place[0]).is_file()]
    return _quote(*found[0]) if found else "In a rule:"


def _quote(file: str, line: int) -> str:
    if Path(file).is_file():
        file = str(Path(file).resolve())
        linecache.checkcache(file)
    return f"{file}, line {line}: {linecache.getline(file, line).strip()}"


def not_finite_error(
    spec: GameSpec, observations: np.ndarray, terms: np.ndarray, states: np.ndarray, step: int
) -> GameError:
    """Names the first number of one world's outputs that is NaN or infinite."""
    outputs = []
    for agent, seen, earned in zip(spec.agents, observations, terms, strict=True):
        outputs.append((f"{agent.name}'s observation field", _names(agent.observation), seen))
        outputs.append((f"{agent.name}'s reward term", [t.name for t in spec.terms], earned))
    for parts, state in zip(spec.states, states, strict=False):
        outputs.append(("the state's field", _names(parts), state))
    for what, names, values in outputs:
        for name, value in zip(names, values, strict=False):
            if not np.isfinite(value):
                return GameError(f"At step {step}, {what} {name} is {value}.")
    return GameError(f"At step {step}, the game's numbers are too large for 32-bit floats.")


def _names(parts: Sequence[Part]) -> list[str]:
    return [part.name for part in parts for _ in range(part.size)]
