"""Loads users' own Python, named as `file.py:name` or `module:name`."""

import importlib
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from sparring.spec.errors import UserError, unknown
from sparring.store.data_files import data_beside, noting_reads
from sparring.store.objects import find_object, object_label

_REFERENCE = re.compile(r"(?P<source>.+\.py|[\w.]+):(?P<name>[^\W\d]\w*)")


def split_reference(text: object) -> tuple[str, str] | None:
    """The file or module and the name in a reference, or None if `text` is not one."""
    match = _REFERENCE.fullmatch(text) if isinstance(text, str) else None
    is_code = match and match["source"] not in ("bot", "shipped", "openspiel")
    return (match["source"], match["name"]) if match and is_code else None


def with_file(reference: str, change: Callable[[Path], Path]) -> str:
    """The reference with its file changed, if it names one."""
    source, name = split_reference(reference) or ("", "")
    return f"{change(Path(source)).as_posix()}:{name}" if source.endswith(".py") else reference


class Importer:
    """Runs users' files, each once, and remembers which files of theirs were read.

    Their modules are kept out of `sys.modules` and are never read from bytecode. So an edit always
    counts, and two runs may each have their own `helpers.py`.
    """

    def __init__(self) -> None:
        self._modules: dict[Path, dict[str, ModuleType]] = {}
        self._folders: dict[str, Path] = {}
        self._opened: set[str] = set()

    @property
    def files(self) -> list[Path]:
        """The users' files that were read: those named, and the modules and data beside them."""
        modules = [module for group in self._modules.values() for module in group.values()]
        sources = {Path(file) for module in modules if (file := vars(module).get("__file__"))}
        return sorted([*sources, *data_beside(sources, self._opened)])

    def noting_data(self, reference: str) -> AbstractContextManager[object]:
        """Within this, the data files that a user's file reads count among `files`."""
        is_file = (split_reference(reference) or ("",))[0].endswith(".py")
        return noting_reads(self._opened) if is_file else nullcontext()

    def load(self, reference: str) -> Any:
        parts = split_reference(reference)
        if parts is None:
            raise UserError(f"{reference} does not name code. Write file.py:name or module:name.")
        if object_label(reference):
            return find_object(reference)
        source, name = parts
        self._folders[source] = Path(source).resolve().parent
        module = self._file(Path(source)) if source.endswith(".py") else _module(source)
        if not hasattr(module, name):
            own = [key for key, value in vars(module).items() if callable(value)]
            raise unknown(name, f"defined in {source}", own)
        return getattr(module, name)

    def beside(self, reference: str) -> AbstractContextManager[object]:
        """Within this, a function from that file can import the files beside it."""
        source = (split_reference(reference) or ("",))[0]
        is_file = source.endswith(".py")
        return self._importing_from(self._folders[source]) if is_file else nullcontext()

    def _file(self, path: Path) -> ModuleType:
        path = path.resolve()
        if not path.is_file():
            raise unknown(str(path), "a file", map(str, path.parent.glob("*.py")))
        with self._importing_from(path.parent) as own:
            # A file may share its name with an installed module, as in random.py.
            name = (
                path.stem if path.stem in own or path.stem not in sys.modules else f"_{path.stem}"
            )
            if name not in own:
                module = sys.modules[name] = ModuleType(name)
                module.__file__ = str(path)
                with noting_reads(self._opened):
                    exec(compile(path.read_bytes(), str(path), "exec"), vars(module))
        return own[name]

    @contextmanager
    def _importing_from(self, folder: Path) -> Iterator[dict[str, ModuleType]]:
        own, finder = self._modules.setdefault(folder, {}), _SourceOnly(folder)
        # The program may have imported these files itself, before an edit or from another folder.
        hidden = {
            name: sys.modules.pop(name)
            for name, module in list(sys.modules.items())
            if finder.has(name.partition(".")[0]) and _is_the_users(name, module)
        }
        before = set(sys.modules)
        sys.modules.update(own)
        sys.meta_path.insert(sys.meta_path.index(PathFinder), finder)
        try:
            yield own
        finally:
            sys.meta_path.remove(finder)
            for name in sys.modules.keys() - before:
                file = Path(getattr(sys.modules[name], "__dict__", {}).get("__file__") or "")
                if name in own or name in finder.found or file.parent == folder:
                    own[name] = sys.modules.pop(name)
            sys.modules.update(hidden)


class _SourceOnly:
    """Finds the modules beside a user's file, and reads them from their source every time."""

    def __init__(self, folder: Path) -> None:
        self.found: set[str] = set()
        self._folder = folder
        self._names = {entry.name.removesuffix(".py") for entry in folder.iterdir()}

    def has(self, name: str) -> bool:
        return name in self._names

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        parent = name.rpartition(".")[0]
        if parent and parent not in self.found:
            return None
        place = self._folder.joinpath(*name.split("."))
        for file in (place / "__init__.py", place.with_suffix(".py")):
            if file.is_file():
                self.found.add(name)
                return spec_from_file_location(name, file, loader=_Loader(name, str(file)))
        # A folder without __init__.py gives way to an installed package, as in any import.
        if place.is_dir() and (parent or not getattr(PathFinder.find_spec(name), "origin", None)):
            self.found.add(name)
            return ModuleSpec(name, None, is_package=True)
        return None


def _is_the_users(name: str, module: ModuleType) -> bool:
    """Whether a loaded module is neither Python's, an installed library's, ours nor the program."""
    if name.partition(".")[0] in {"sparring", "__main__", *sys.stdlib_module_names}:
        return False
    places = [vars(module).get("__file__") or "", *vars(module).get("__path__", ())]
    return not any({"site-packages", "dist-packages"} & set(Path(place).parts) for place in places)


class _Loader(SourceFileLoader):
    def get_code(self, fullname: str) -> CodeType:
        # Bytecode is judged fresh by size and by whole seconds, which a quick edit can fool.
        return compile(self.get_data(self.path), self.path, "exec")


def _module(name: str) -> ModuleType:
    try:
        return importlib.import_module(name)
    except ModuleNotFoundError as error:
        if not f"{name}.".startswith(f"{error.name}."):
            raise
        raise UserError(f"There is no module {name}. For a file, write {name}.py:name.") from None
