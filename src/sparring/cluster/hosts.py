"""Ray actors that run functions beside their own copies of some runs, and are replaced if lost."""

import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import lru_cache
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sparring.cluster.connection import connected, load_ray
from sparring.cluster.file_transfer import pack, unpack
from sparring.configuration.schema import RunSettings
from sparring.spec.errors import SparringError
from sparring.store.code import checked_elsewhere
from sparring.store.folder import RunFolder
from sparring.training.machine import tuned

ATTEMPTS = 4
SECONDS_TO_LEAVE = 5
UPLOADS_IN_MEMORY = 64
NO_CORE = {"num_cpus": 0, "memory": 1 << 20}
"""One that waits on a simulator needs no core. One that reserves nothing, Ray does not spread."""

_log = logging.getLogger("sparring")


class Site:
    """What a host keeps between calls. It lives in the actor's process."""

    def __init__(self, names: Sequence[str]) -> None:
        self.closing = ExitStack()
        root = Path(self.closing.enter_context(TemporaryDirectory(prefix="sparring-")))
        self.runs = [RunFolder(root / str(index) / name) for index, name in enumerate(names)]
        self.kept: dict[Any, Any] = {}

    def call(self, uploads: list[Any], function: Callable[..., Any], *arguments: Any) -> Any:
        for run, files in load_ray().get(uploads):
            unpack(self.runs[run].path, files)
        with tuned(1), checked_elsewhere():
            return function(self, *arguments)

    def leave(self) -> None:
        self.closing.close()


class Host:
    """One actor, as the training process sees it."""

    def __init__(self, cluster: "Cluster", **resources: float) -> None:
        self._cluster, self._resources = cluster, {**NO_CORE, **resources}
        self.renew()

    def renew(self) -> None:
        kind = self._cluster.site.options(scheduling_strategy="SPREAD", **self._resources)
        self.actor = kind.remote([run.path.resolve().name for run in self._cluster.runs])
        self._has: set[Path] = set()
        self.last_post: object = None
        """Whose worlds it holds, so that their state need not be sent."""

    def send(self, needs: Sequence[Path], *call: Any) -> Any:
        missing = [path for path in needs if path not in self._has]
        self._has.update(missing)
        return self.actor.call.remote([self._cluster.upload(path) for path in missing], *call)


class Job:
    """`function(site, *arguments)` on a host that has been sent the files or folders `needs`."""

    def __init__(
        self, host: Host, needs: Sequence[Path], function: Callable[..., Any], *arguments: Any
    ) -> None:
        self._host, self._needs, self._call = host, needs, (function, *arguments)
        self.losses = 0
        self._send()

    def result(self) -> Any:
        """Waits for it. If its actor is lost, a new one does it again."""
        while True:
            try:
                return self.attempt()
            except LostError as error:
                self.losses += 1
                error.tell(self.losses)
                self._send()

    def attempt(self) -> Any:
        """Waits for it. If its actor is lost, the host gets a new one, and this raises."""
        ray = load_ray()
        try:
            return ray.get(self.reply)
        except ray.exceptions.RayTaskError as error:
            if isinstance(error.cause, SparringError):
                raise error.cause from None
            raise
        except ray.exceptions.RayError as error:
            if self._actor is self._host.actor:
                ray.kill(self._actor)
                self._host.renew()
            raise LostError(str(error).strip()) from None

    def _send(self) -> None:
        self._actor, self.reply = self._host.actor, self._host.send(self._needs, *self._call)


class LostError(SparringError):
    """An actor has died, or its node has."""

    def tell(self, losses: int) -> None:
        """Warns, or gives up once the same work has cost too many actors."""
        if losses >= ATTEMPTS:
            raise SparringError(f"{losses} actors in a row were lost at the same work: {self}")
        _log.warning("An actor was lost. A new one takes up its work.")


class Cluster:
    def __init__(self, runs: Sequence[RunFolder]) -> None:
        self.runs, self.site = runs, load_ray().remote(Site)
        self.hosts: list[Host] = []
        self.upload = lru_cache(UPLOADS_IN_MEMORY)(self._upload)

    def hire(self, **resources: float) -> Host:
        self.hosts.append(Host(self, **resources))
        return self.hosts[-1]

    @staticmethod
    def share(value: Any) -> Any:
        """An argument for many jobs, which is sent once to each node."""
        return load_ray().put(value)

    def dismiss(self, hosts: Sequence[Host]) -> None:
        ray = load_ray()
        leaving = [host.actor.leave.remote() for host in hosts]
        ray.wait(leaving, num_returns=len(leaving), timeout=SECONDS_TO_LEAVE)
        for host in hosts:
            ray.kill(host.actor)
        self.hosts = [host for host in self.hosts if host not in hosts]

    def _upload(self, path: Path) -> Any:
        index = next(i for i, run in enumerate(self.runs) if path.is_relative_to(run.path))
        return self.share((index, pack(self.runs[index].path, path)))


@contextmanager
def open_cluster(address: str, runs: Sequence[RunFolder]) -> Iterator[Cluster]:
    with connected(address):
        cluster = Cluster(runs)
        try:
            yield cluster
        finally:
            if cluster.hosts:
                cluster.dismiss(cluster.hosts)


@contextmanager
def actors_for(settings: RunSettings, runs: Sequence[RunFolder]) -> Iterator[Cluster | None]:
    """A cluster with `run.actors` hosts, if that is not 0."""
    if not settings.actors:
        yield None
        return
    with open_cluster(settings.ray_address, runs) as cluster:
        for _ in range(settings.actors):
            cluster.hire()
        yield cluster
