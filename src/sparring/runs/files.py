"""Stored files. Each carries a format version, and appears whole or not at all."""

import json
import os
import shutil
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from sparring.core.errors import SparringError, UserError

FORMAT = 1
PARTIAL = ".partial"


class DamagedFileError(UserError):
    """A stored file is not what was written."""

    def __init__(self, path: Path, reason: object) -> None:
        super().__init__(f"{path} is damaged: {reason}.")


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
    with atomically(path) as partial:
        partial.write_text(text, encoding="utf-8", newline="\n")


def write_json(path: Path, data: Mapping[str, Any]) -> None:
    write_text(path, json.dumps({"format": FORMAT, **data}, indent=1, allow_nan=False) + "\n")


def read_json(path: Path) -> dict[str, Any]:
    try:
        data = json.loads(path.read_bytes())
    except ValueError as error:
        raise DamagedFileError(path, error) from None
    require_known_format(data.get("format"), path)
    return data


def require_known_format(version: object, path: Path) -> None:
    if version != FORMAT:
        raise UserError(
            f"{path} has format version {version}, and this Sparring reads version {FORMAT}. "
            "Upgrade Sparring to open it."
        )


def write_tree(path: Path, tree: Mapping[str, Any]) -> None:
    """Stores nested dicts and lists of arrays and JSON values, as safetensors."""
    arrays: dict[str, np.ndarray] = {}

    def outline(node: Any, key: str) -> Any:
        if isinstance(node, np.ndarray):
            arrays[key] = np.asarray(node, order="C")
            return {"$array": key}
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
    header = {"format": FORMAT, "checksum": _checksum(text, arrays), "tree": text}
    with atomically(path) as partial:
        partial.touch()
        usual_mode = partial.stat().st_mode
        save_file(arrays, partial, metadata={"sparring": json.dumps(header)})
        partial.chmod(usual_mode)  # safetensors leaves a file that only its owner can read.


def read_tree(path: Path) -> dict[str, Any]:
    try:
        with safe_open(path, framework="np") as file:
            header = json.loads((file.metadata() or {})["sparring"])
            require_known_format(header["format"], path)
            arrays = {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118
        if _checksum(header["tree"], arrays) != header["checksum"]:
            raise DamagedFileError(path, "its checksum does not match")
    except (SafetensorError, KeyError, json.JSONDecodeError, OSError) as error:
        raise DamagedFileError(path, error) from None
    return json.loads(
        header["tree"],
        object_hook=lambda node: arrays[node["$array"]] if "$array" in node else node,
    )


def _checksum(text: str, arrays: Mapping[str, np.ndarray]) -> int:
    checksum = zlib.crc32(text.encode())
    for key in sorted(arrays):
        checksum = zlib.crc32(arrays[key].reshape(-1).view(np.uint8).data, checksum)
    return checksum
