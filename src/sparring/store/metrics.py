"""metrics.jsonl, and the same numbers as TensorBoard events. See docs/metrics.md."""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any

from sparring.spec.errors import SparringError
from sparring.store.files import FORMAT, require_known_format, write_bytes
from sparring.store.folder import RunFolder
from sparring.store.notices import notify
from sparring.store.record import Record


class MetricsLog:
    """Appends lines, after cutting off those that came later than the checkpoint in hand.

    Events are written at once, because `SummaryWriter`'s thread dies on a full disk, and whoever
    logs next then waits for it for ever.
    """

    def __init__(self, folder: RunFolder, keep_bytes: int, step: int) -> None:
        from tensorboardX.event_file_writer import EventsWriter
        from tensorboardX.proto.event_pb2 import SessionLog

        self._path = folder.metrics
        with self._writing():
            self._file = folder.metrics.open("ab")
            self._file.truncate(min(keep_bytes, self._file.tell()))
            self._events = EventsWriter(str(folder.path.resolve() / "events"))
            if step:  # TensorBoard then forgets what came after the checkpoint.
                self._write_event(step + 1, file_version="brain.Event:2")
                self._write_event(step + 1, session_log=SessionLog(status=SessionLog.START))

    def write(self, line: Mapping[str, Any]) -> None:
        values = [{"tag": n, "simple_value": v} for n, v in _numbers(line["sides"], "")]
        with self._writing():
            self._file.write(json.dumps({"format": FORMAT, **line}).encode() + b"\n")
            self._file.flush()
            self._write_event(line["step"], summary={"value": values})

    def sync(self) -> int:
        """Puts all lines on the disk, and returns how many bytes they take."""
        with self._writing():
            os.fsync(self._file.fileno())
        return os.fstat(self._file.fileno()).st_size

    def close(self) -> None:
        """Every line has been flushed, so a failure here is one that was reported already."""
        for file in (self._events, self._file):
            with suppress(OSError):
                file.close()

    def _write_event(self, step: int, **content: Any) -> None:
        from tensorboardX.proto.event_pb2 import Event

        self._events.write_event(Event(wall_time=time.time(), step=step, **content))
        self._events.flush()

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise SparringError(f"Could not write {self._path}: {error}") from error


def read_metrics(folder: RunFolder) -> list[dict[str, Any]]:
    """The complete lines so far. The run may still be writing."""
    lines = [_parsed(text, folder) for text in _stored(folder).split(b"\n")[:-1]]
    if None in lines:
        notify(f"{folder.metrics} is damaged at line {lines.index(None) + 1}, which is left out.")
    return [line for line in lines if line is not None]


def mend_metrics(folder: RunFolder, record: Record) -> int:
    """Makes the file begin as it did at a checkpoint, as far as can be. Returns how far that is."""
    stored = _stored(folder)
    if record.metrics is not None:
        whole = record.metrics.encode()
    else:
        lines = [(text, _parsed(text, folder)) for text in stored.splitlines()]
        whole = b"".join(t + b"\n" for t, line in lines if line and line["step"] <= record.step)
    if not stored.startswith(whole) or len(whole) != record.metrics_bytes:
        if len(whole) >= record.metrics_bytes:
            outcome = "It is whole again."
        else:
            outcome = "Some lines are lost, which does not affect training."
            if stored:
                aside = folder.metrics.with_suffix(f".damaged-{record.step}.jsonl")
                write_bytes(aside, stored)
                outcome += f" The file as it was is {aside.name}."
        write_bytes(folder.metrics, whole)
        notify(f"{folder.metrics} was cut or damaged. {outcome}")
    return len(whole)


def _stored(folder: RunFolder) -> bytes:
    return folder.metrics.read_bytes() if folder.metrics.exists() else b""


def _parsed(text: bytes, folder: RunFolder) -> dict[str, Any] | None:
    try:
        line = json.loads(text)
    except ValueError:
        return None
    if not (isinstance(line, dict) and line.keys() >= {"format", "step", "sides"}):
        return None
    require_known_format(line["format"], folder.metrics)
    return line


def _numbers(tree: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, float]]:
    for name, value in tree.items():
        if isinstance(value, Mapping) and name != "opponents":
            yield from _numbers(value, f"{prefix}{name}/")
        elif isinstance(value, int | float):
            yield f"{prefix}{name}", value
