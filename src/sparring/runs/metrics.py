"""metrics.jsonl, and the same numbers as TensorBoard events. See docs/runs.md."""

import json
import os
from collections.abc import Iterator, Mapping
from typing import Any

from sparring.runs.files import FORMAT, DamagedFileError, require_known_format
from sparring.runs.folder import RunFolder


class MetricsLog:
    """Appends lines, after cutting off those that came later than the checkpoint in hand."""

    def __init__(self, folder: RunFolder, keep_bytes: int, step: int) -> None:
        from tensorboardX import SummaryWriter

        self._file = folder.metrics.open("ab")
        self._file.truncate(min(keep_bytes, self._file.tell()))
        self._events = SummaryWriter(str(folder.path), purge_step=step + 1 if step else None)

    def write(self, line: Mapping[str, Any]) -> None:
        self._file.write(json.dumps({"format": FORMAT, **line}).encode() + b"\n")
        self._file.flush()
        for name, value in _numbers(line["sides"], ""):
            self._events.add_scalar(name, value, line["step"])

    def sync(self) -> int:
        """Puts all lines on the disk, and returns how many bytes they take."""
        os.fsync(self._file.fileno())
        return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        self._events.close()
        self._file.close()


def read_metrics(folder: RunFolder) -> list[dict[str, Any]]:
    """The complete lines so far. The run may still be writing."""
    if not folder.metrics.exists():
        return []
    try:
        lines = [json.loads(line) for line in folder.metrics.read_bytes().split(b"\n")[:-1]]
    except ValueError as error:
        raise DamagedFileError(folder.metrics, error) from None
    for line in lines:
        require_known_format(line.get("format"), folder.metrics)
    return lines


def _numbers(tree: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for name, value in tree.items():
        if isinstance(value, Mapping) and name != "opponents":
            yield from _numbers(value, f"{prefix}{name}/")
        elif isinstance(value, int | float):
            yield f"{prefix}{name}", value
