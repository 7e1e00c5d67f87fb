"""A run's copy of the user's own files, and whether this user has agreed to execute it."""

import hashlib
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import wraps
from pathlib import Path
from typing import ParamSpec, TypeVar

from platformdirs import user_data_path

from sparring.spec.errors import UserError
from sparring.store.files import DamagedFileError, read_json, write_json, write_text
from sparring.store.folder import RunFolder
from sparring.store.importer import split_reference
from sparring.store.notices import notify, one_command

ORIGINS = "origins.json"
IN_A_PLAYER = "player"
"""The use of features and networks, which a snapshot runs without the game."""

P = ParamSpec("P")
R = TypeVar("R")
_trusting = ContextVar("trusting", default=False)


def copy_code(folder: RunFolder, files: Sequence[Path]) -> dict[Path, Path]:
    """Copies files into the run as they lie to each other. Returns each one's place in the run."""
    if not files:
        return {}
    root = Path(os.path.commonpath([file.parent for file in files]))
    places = {file: Path(folder.code.name) / file.relative_to(root) for file in files}
    for file, place in places.items():
        (folder.path / place).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, folder.path / place)
    origins = {place.as_posix(): _original_of(file) for file, place in places.items()}
    nearby = {}
    for name, original in origins.items():
        with suppress(ValueError):  # It is on another drive.
            nearby[name] = Path(os.path.relpath(original, folder.path.resolve())).as_posix()
    files_then = {name: str(original) for name, original in origins.items()}
    write_json(folder.code / ORIGINS, {"files": files_then, "nearby": nearby})
    return places


def originals(folder: RunFolder) -> dict[Path, Path]:
    """Where each of the run's copies came from, or lies now if it was moved with the run."""
    found = {}
    with suppress(DamagedFileError):
        origins = read_json(folder.code / ORIGINS)
        for place, original in origins.get("files", {}).items():
            near = (folder.path / origins.get("nearby", {}).get(place, original)).resolve()
            found[folder.path / place] = near if near.is_file() else Path(original)
    return found


def require_copies(folder: RunFolder, references: Iterable[str]) -> None:
    """Before the check of trust, to which a lost file looks like a stranger's code."""
    known = originals(folder)
    sources = [(split_reference(reference) or ("",))[0] for reference in references]
    named = [folder.path / source for source in sources if source.endswith(".py")]
    for copy in (*known, *named):
        if not copy.is_file():
            original = known.get(copy, "the file that it was trained with")
            raise UserError(
                f"{copy} is missing. It was the run's copy of {original}: copy it back."
            )


def tell_of_edits(folder: RunFolder) -> None:
    """For whatever is about to execute the run's copies."""
    for copy, original in originals(folder).items():
        if original.is_file() and copy.is_file() and original.read_bytes() != copy.read_bytes():
            notify(f"{original} has changed. {folder.path} goes on using its own copy.", original)


def _original_of(file: Path) -> Path:
    """A run that is trained from another has the same originals."""
    runs = (RunFolder(parent.parent) for parent in file.parents if parent.name == "code")
    return next((known[file] for run in runs if file in (known := originals(run))), file)


def trust(folder: RunFolder, references: Sequence[str], use: str = "") -> None:
    """Records, outside the run, that this user trained with exactly this code, for that `use`."""
    if references:
        write_text(_mark(folder, references, use), "")


def takes_trust(call: Callable[P, R]) -> Callable[P, R]:
    """Lets a public call's `trust_code` reach every snapshot that is loaded during it.

    The call gives each notice once.
    """

    @wraps(call)
    def trusting(*arguments: P.args, **keywords: P.kwargs) -> R:
        token = _trusting.set(_trusting.get() or bool(keywords.get("trust_code")))
        try:
            with one_command():
                return call(*arguments, **keywords)
        finally:
            _trusting.reset(token)

    return trusting


@contextmanager
def checked_elsewhere() -> Iterator[None]:
    """For runs from a process that has checked them, and has told its user what it found."""
    token = _trusting.set(True)
    try:
        with one_command(muted=True):
            yield
    finally:
        _trusting.reset(token)


def is_trusted(folder: RunFolder, references: Sequence[str], use: str = "") -> bool:
    return _mark(folder, references, use).exists()


def require_trust(
    folder: RunFolder, references: Sequence[str], trust_code: bool = False, use: str = ""
) -> None:
    if not (trust_code or _trusting.get()) and not is_trusted(folder, references, use):
        raise UserError(
            f"{folder.path} would execute {', '.join(references)}, and you did not train it with "
            "that code. Read the code, then pass --trust-code (trust_code=True in Python)."
        )


def code_digest(folder: RunFolder) -> str:
    """Stands for the run's copies of code and data. A run trained here names no file but those."""
    digest = hashlib.sha256()
    data = [file for file in originals(folder) if file.is_file()]
    for file in sorted({*folder.code.rglob("*.py"), *data}):
        content = hashlib.sha256(file.read_bytes()).hexdigest()
        digest.update(f"{Path(os.path.relpath(file, folder.code)).as_posix()}\0{content}".encode())
    return digest.hexdigest()


def _mark(folder: RunFolder, references: Iterable[str], use: str) -> Path:
    digest = hashlib.sha256((repr((sorted(references), code_digest(folder))) + use).encode())
    home = Path(os.environ.get("SPARRING_HOME") or user_data_path("sparring", appauthor=False))
    return home / "trusted" / digest.hexdigest()
