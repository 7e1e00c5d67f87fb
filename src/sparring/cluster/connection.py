"""Joins a Ray cluster, or starts a private one on this computer."""

import logging
import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from importlib.util import find_spec
from typing import Any
from unittest import mock

from sparring.engine.threads import cores
from sparring.spec.errors import UserError
from sparring.store.code import require_trust, trust
from sparring.store.folder import RunFolder

LOCAL = ("", "local")
SECONDS_TO_CONNECT = 5
NO_TPU = {"TPU": 0}
"""Told this, a node does not ask a cloud's metadata service about its TPUs."""
DIRECT = {"max_direct_call_object_size": 4_000_000}
"""Gradients then travel inside a call, which is quicker than through Ray's object store."""
_USE = "cluster"


def load_ray() -> Any:
    _require_ray()
    return import_module("ray")


def require_reachable(address: str) -> None:
    """Ray itself keeps trying a wrong address for many minutes."""
    _require_ray()
    if address in (*LOCAL, "auto"):
        return
    host, _, port = address.rpartition(":")
    if not (host and port.isdecimal() and int(port) < 2**16) or "/" in host:
        raise UserError(
            f"run.ray_address cannot be {address!r}: it should be HOST:PORT, auto or local."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), SECONDS_TO_CONNECT).close()
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"No Ray cluster answers at {address}: {error}. "
            "To use this computer alone: --set run.ray_address=local"
        ) from None


def trust_cluster(folder: RunFolder, address: str) -> None:
    if address not in LOCAL:
        trust(folder, [_code_from(address)], _USE)


def require_trusted_cluster(folder: RunFolder, address: str) -> None:
    """A cluster's replies are pickles, so an address in a stranger's run is a stranger's code."""
    if address not in LOCAL:
        require_trust(folder, [_code_from(address)], use=_USE)


@contextmanager
def connected(address: str) -> Iterator[None]:
    """A program that is connected to Ray already keeps its own connection."""
    ray = load_ray()
    if ray.is_initialized():
        yield
        return
    require_reachable(address)
    try:
        if address in LOCAL:
            with private():
                options = {"num_cpus": cores(), "resources": NO_TPU, "include_dashboard": False}
                ray.init("local", logging_level=logging.ERROR, _system_config=DIRECT, **options)
        else:
            try:
                ray.init(address, logging_level=logging.ERROR)
            except (ConnectionError, RuntimeError) as error:
                raise UserError(f"Could not join the Ray cluster at {address}: {error}") from None
        yield
    finally:
        ray.shutdown()


@contextmanager
def private() -> Iterator[None]:
    """Nodes that start within this listen on loopback only, and contact nothing else.

    Even with the dashboard and usage reports off, Ray's head starts an API server that asks three
    cloud metadata addresses where it is. No option stops that, so the server is not started.
    """
    variables = {"RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0", "RAY_USAGE_STATS_ENABLED": "0"}
    with (
        mock.patch.dict(os.environ, variables),
        mock.patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        mock.patch("ray._private.node.Node.start_api_server"),
    ):
        yield


def _require_ray() -> None:
    if find_spec("ray") is None:
        raise UserError('run.actors and run.ray_address need Ray: pip install ".[ray]"')


def _code_from(address: str) -> str:
    return f"whatever the Ray cluster at {address} sends"
