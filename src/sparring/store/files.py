"""Stored files. Each carries a format version, and appears whole or not at all."""

import json
import os
import re
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import zstandard
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sparring.spec.errors import SparringError, UserError

FORMAT = 1
COMPRESSED_FORMAT = 2
"""That of a tree whose large arrays are compressed, as a checkpoint's are."""
LARGE_BYTES = 4096
PARTIAL = ".partial"
_REMADE_BY = {"verdict.json": "judge", "mixture.json": "resume"}


class DamagedFileError(UserError):
    """A stored file is not what was written."""

    def __init__(self, path: Path, reason: object) -> None:
        message = f"{path} is damaged: {str(reason).rstrip('.')}."
        if command := _REMADE_BY.get(path.name):
            message += f" To make it again: sparring {command} {command_word(path.parent)}"
        super().__init__(message)


def command_word(path: object) -> str:
    """A path as the common shells take it."""
    return str(path) if re.fullmatch(r"[\w@=.:/\\-]+", str(path)) else f'"{path}"'


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """A place to write a file or a folder, which takes the name `path` once it is complete."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        yield partial
        if partial.is_file():
            with partial.open("rb+") as file:
                os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, SafetensorError) as error:
        raise SparringError(f"Could not write {path}: {error}") from error
    finally:
        remove(partial)


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    elif path.exists():
        path.unlink()


def write_text(path: Path, text: str) -> None:
    write_bytes(path, text.encode())


def write_bytes(path: Path, content: bytes) -> None:
    with atomically(path) as partial:
        partial.write_bytes(content)


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **data}, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
    except (ValueError, OSError) as error:
        raise DamagedFileError(path, error) from None
    require_known_format(data.get("format") if isinstance(data, dict) else None, path)
    if path.name in _REMADE_BY and not (isinstance(data.get("sides"), dict) and data["sides"]):
        raise DamagedFileError(path, "it lists no sides")
    return data


def require_known_format(version: object, path: Path, newest: int = FORMAT) -> None:
    if version is None:
        raise DamagedFileError(path, "it has no format version")
    is_number = isinstance(version, int | float) and not isinstance(version, bool)
    if is_number and version in range(1, newest + 1):
        return
    if is_number and isinstance(version, int) and version > newest:
        raise UserError(
            f"{path} has format version {version}, and this Sparring reads version {newest}. "
            "Upgrade Sparring to open it."
        )
    raise UserError(
        f"{path}: format cannot be {json.dumps(version, default=str)}: it should be the number "
        f"{newest}{', without quotes' if isinstance(version, str) else ''}."
    )


def write_tree(
    path: Path,
    tree: Mapping[str, Any],
    note: Mapping[str, Any] | None = None,
    *,
    compress: bool = False,
) -> None:
    """Stores nested dicts and lists of arrays and JSON values, as safetensors.

    The `note` has a checksum of its own, so that it can be read without the arrays.
    """
    arrays: dict[str, np.ndarray] = {}

    def outline(node: Any, key: str) -> Any:
        if isinstance(node, np.ndarray):
            arrays[key] = np.asarray(node, order="C")
            if not compress or node.nbytes < LARGE_BYTES:
                return {"$array": key}
            arrays[key] = np.frombuffer(zstandard.compress(arrays[key].data), np.uint8)
            return {"$array": key, "dtype": node.dtype.str, "shape": node.shape}
        if isinstance(node, Mapping):
            return {
                name: outline(child, f"{key}/{name}".lstrip("/")) for name, child in node.items()
            }
        if isinstance(node, list | tuple):
            return [outline(child, f"{key}/{i}") for i, child in enumerate(node)]
        return node

    text = json.dumps(outline(tree, ""))
    # One key, because safetensors writes several in no fixed order, and equal runs should give
    # equal bytes.
    version = COMPRESSED_FORMAT if compress else FORMAT
    header = {"format": version, "checksum": _checksum(text, arrays), "tree": text}
    if note is not None:
        header |= {"note": (noted := json.dumps(note)), "note_checksum": _checksum(noted, {})}
    with atomically(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        save_file(arrays, partial, metadata={"sparring": json.dumps(header)})
        partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read.


@contextmanager
def _opened(path: Path) -> Iterator[tuple[Any, dict[str, Any]]]:
    try:
        with safe_open(path, framework="np") as file:
            header = json.loads((file.metadata() or {})["sparring"])
            require_known_format(header["format"], path, COMPRESSED_FORMAT)
            yield file, header
    except (SafetensorError, KeyError, json.JSONDecodeError, OSError) as error:
        raise DamagedFileError(path, error) from None


def read_outline(path: Path) -> tuple[dict[str, Any], dict[str, Any]]:
    """A stored tree without its arrays, and its note."""
    with _opened(path) as (_, header):
        if "note" in header and _checksum(header["note"], {}) != header["note_checksum"]:
            raise DamagedFileError(path, "its checksum does not match")
        return json.loads(header["tree"]), json.loads(header.get("note", "{}"))


def read_tree(path: Path) -> dict[str, Any]:
    with _opened(path) as (file, header):
        arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if _checksum(header["tree"], arrays) != header["checksum"]:
            raise DamagedFileError(path, "its checksum does not match")

    def restored(node: dict[str, Any]) -> Any:
        if "$array" not in node:
            return node
        stored = arrays.pop(node["$array"])
        if "shape" not in node:
            return stored
        array = np.empty(node["shape"], node["dtype"])
        zstandard.ZstdDecompressor().stream_reader(stored.data).readinto(array.data.cast("B"))
        return array

    return json.loads(header["tree"], object_hook=restored)


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> int:
    checksum = zlib.crc32(text.encode())
    for key in sorted(arrays):
        checksum = zlib.crc32(arrays[key].reshape(-1).view(np.uint8).data, checksum)
    return checksum
