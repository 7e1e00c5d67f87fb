"""Processes that play a share of a slow outside game's worlds.

They are plain subprocesses, because `multiprocessing` would run the user's own script again in
each. Messages go over their standard streams, so they end when their parent does.
"""

import os
import pickle
import subprocess
import sys
import time
import weakref
from collections.abc import Mapping
from contextlib import suppress
from multiprocessing.connection import wait
from threading import Thread
from typing import IO, Any

from sparring.spec.errors import SparringError

SECONDS_TO_STOP = 5
SECONDS_AWAKE = 0.003
PIPE_BYTES = 1 << 20


def next_message(stream: IO[bytes]) -> Any:
    """Polls for a moment before it sleeps.

    A process that a pipe wakes is often put on the writer's core, where the two take turns.
    """
    end = time.perf_counter() + SECONDS_AWAKE
    while sys.platform != "win32" and time.perf_counter() < end:  # It cannot poll a pipe.
        if wait([stream.fileno()], 0):
            break
        os.sched_yield()
    return pickle.load(stream)


class Worker:
    def __init__(self, name: str, options: Mapping[str, Any]) -> None:
        pipe = subprocess.PIPE
        command = [sys.executable, "-c", _START, *map(str, sys.path)]
        self.process = subprocess.Popen(command, stdin=pipe, stdout=pipe)
        _widen(self.process.stdout)
        self.stop = weakref.finalize(self, _stop, self.process)
        self._name = name
        self.send((name, options))
        assert self.process.stdout is not None
        self.starting = Thread(target=os.read, args=(self.process.stdout.fileno(), 1), daemon=True)
        """It ends once the worker has made its game, or has failed to."""
        self.starting.start()

    def send(self, message: Any) -> None:
        assert self.process.stdin is not None
        try:
            pickle.dump(message, self.process.stdin)
            self.process.stdin.flush()
        except OSError:
            raise self._death() from None

    def receive(self) -> Any:
        assert self.process.stdout is not None
        try:
            reply = next_message(self.process.stdout)
        except (EOFError, pickle.UnpicklingError):
            raise self._death() from None
        if isinstance(reply, SparringError):
            raise reply
        return reply

    def _death(self) -> SparringError:
        self.stop()
        code = self.process.returncode
        how = f"was killed by signal {-code}" if code < 0 else f"ended with the code {code}"
        return SparringError(f"A worker process that played {self._name} {how}.")


_START = """
import sys
sys.path[:] = sys.argv[1:]
from sparring.games.adapters.serving import serve
serve()
"""


def _widen(pipe: Any) -> None:
    """A worker can then leave a large reply while this process is still busy with its own share."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):  # A user has only so much room for pipes.
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, PIPE_BYTES)


def _stop(process: subprocess.Popen) -> None:
    for stream in (process.stdin, process.stdout):
        with suppress(OSError):
            assert stream is not None
            stream.close()
    try:
        process.wait(SECONDS_TO_STOP)
    except subprocess.TimeoutExpired:
        process.kill()
        process.wait()
