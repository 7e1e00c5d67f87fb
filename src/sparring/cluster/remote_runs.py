"""Whole runs on actors, as many at once as the cluster has cores.

What a run writes comes home every few seconds. So its folder here is always one that could resume,
and a lost actor or a Ctrl-C costs no more than it does to a local run.
"""

from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, wait
from contextlib import ExitStack, suppress
from pathlib import Path
from threading import Thread
from typing import Any, NamedTuple

from sparring.cluster.connection import load_ray
from sparring.cluster.file_transfer import Files, files_in, pack, unpack
from sparring.cluster.hosts import Cluster, Job, LostError, Site, open_cluster
from sparring.configuration.schema import RunSettings
from sparring.spec.errors import UserError
from sparring.store.files import remove
from sparring.store.folder import RunFolder

SECONDS_BETWEEN_NEWS = 3.0

Complete = Callable[..., Any]
"""Takes a run's folder and keywords, and finishes the run."""


class News(NamedTuple):
    written: Files
    removed: list[str]
    is_done: bool


def complete_all(
    runs: Sequence[RunFolder], settings: RunSettings, complete: Complete, once: dict[str, Any]
) -> Iterator[RunFolder]:
    """Yields each run when it is done. `once` are keywords that a checkpoint then remembers."""
    resources = {"num_cpus": 1, "num_gpus": int(settings.device.startswith("cuda"))}
    with ExitStack() as held:
        for run in runs:
            held.enter_context(run.locked())
        cluster, ray = held.enter_context(open_cluster(settings.ray_address, runs)), load_ray()
        waiting, remote_runs = deque(range(len(runs))), list[RemoteRun]()
        while waiting or remote_runs:
            while waiting and len(remote_runs) < _room(ray.cluster_resources(), settings):
                remote_runs.append(RemoteRun(cluster, waiting.popleft(), resources, complete, once))
            (reply,), _ = ray.wait([remote.job.reply for remote in remote_runs])
            remote = remote_runs.pop([one.job.reply for one in remote_runs].index(reply))
            if remote.follow():
                cluster.dismiss([remote.host])
                yield remote.run
            else:
                remote_runs.append(remote)


def _room(resources: Mapping[str, float], settings: RunSettings) -> float:
    """For how many runs at once. Ray would wait for ever for a GPU that no node has."""
    cores = max(resources.get("CPU", 0), 1)
    if not settings.device.startswith("cuda"):
        return cores
    if not resources.get("GPU"):
        raise UserError(
            f"run.device is {settings.device}, and no node of the cluster has a GPU.\n"
            "To train on the processors, resume the study with --set run.device=cpu"
        )
    return min(cores, resources["GPU"])


class RemoteRun:
    def __init__(
        self,
        cluster: Cluster,
        index: int,
        resources: dict[str, Any],
        complete: Complete,
        once: dict[str, Any],
    ) -> None:
        self.run, self.host = cluster.runs[index], cluster.hire(**resources)
        self._index, self._complete, self._once, self._losses = index, complete, once, 0
        self.job = self._started()

    def follow(self) -> bool:
        """Takes in the host's news. True once the run is done."""
        try:
            news: News = self.job.attempt()
        except LostError as error:
            self._losses += 1
            error.tell(self._losses)
            self.job = self._started()
            return False
        unpack(self.run.path, news.written)
        for place in news.removed:
            remove(self.run.path / place)
            for parent in Path(place).parents[:-1]:
                with suppress(OSError):
                    (self.run.path / parent).rmdir()
        if any(place.startswith(self.run.checkpoints.name) for place in news.written):
            self._once = {}
        if not news.is_done:
            self.job = Job(self.host, [], _news, self._index)
        return news.is_done

    def _started(self) -> Job:
        files = pack(self.run.path, self.run.path)
        return Job(self.host, [], _begin, self._index, files, self._complete, self._once)


def _begin(site: Site, index: int, files: Files, complete: Complete, once: dict[str, Any]) -> News:
    run, outcome = site.runs[index], Future[Any]()
    unpack(run.path, files)
    site.kept |= {"outcome": outcome, "stamps": {p: _stamp(run.path / p) for p in files}}

    def work() -> None:
        try:
            outcome.set_result(complete(run, **once))
        except BaseException as error:
            outcome.set_exception(error)

    Thread(target=work, daemon=True).start()
    return _news(site, index)


def _news(site: Site, index: int) -> News:
    run, outcome, before = site.runs[index], site.kept["outcome"], site.kept["stamps"]
    if site.kept.get("has_failed"):
        outcome.result()
    has_ended = bool(wait([outcome], SECONDS_BETWEEN_NEWS).done)
    stamps: dict[str, tuple[int, int]] = {}
    written: Files = {}
    try:
        for part in _in_order(run):
            for place, file in files_in(run.path, [part]).items():
                stamps[place] = _stamp(file)
                if stamps[place] != before.get(place):
                    written[place] = file.read_bytes()
    except FileNotFoundError:  # Training has just removed it.
        return News({}, [], False)
    # What a failed run has saved goes home first, and its error with the next call.
    site.kept |= {"stamps": stamps, "has_failed": has_ended and outcome.exception() is not None}
    is_done = has_ended and not site.kept["has_failed"]
    return News(dict(reversed(written.items())), [*before.keys() - stamps.keys()], is_done)


def _in_order(run: RunFolder) -> Iterator[Path]:
    """A verdict vouches for a checkpoint, and that for the rest. They are written in reverse."""
    first = (run.verdict, run.checkpoints)
    yield from first
    yield from (part for part in run.path.iterdir() if part not in first)


def _stamp(file: Path) -> tuple[int, int]:
    status = file.stat()
    return status.st_mtime_ns, status.st_size
