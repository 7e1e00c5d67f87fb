"""Runs one contestant under caps on time and memory, and reads off when it saved each snapshot."""

import json
import os
import subprocess
import time
from contextlib import suppress

import psutil

POLL_SECONDS = 0.1


def run(command, job, out, cache, seconds, gigabytes):
    """The contestant writes into `out`, and keeps whatever it compiles in `cache`."""
    caches = {
        "NUMBA_CACHE_DIR": str(cache),
        "JAX_COMPILATION_CACHE_DIR": str(cache),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
        "PYTHONDONTWRITEBYTECODE": "",
    }
    out.mkdir(parents=True)
    log, started, peak, ended = out.with_name("output.txt"), time.time(), 0, None
    with log.open("w") as output:
        process = psutil.Popen(
            [*command, json.dumps({**job, "out": str(out), "started": started})],
            env=os.environ | caches,
            stdout=output,
            stderr=subprocess.STDOUT,
        )
    try:
        while not ended:
            time.sleep(POLL_SECONDS)
            peak, exited = max(peak, _resident(process)), process.poll() is not None
            if max(_snapshots(out), default=0) >= job["settings"]["steps"]:
                ended = "budget"
            elif exited:
                raise SystemExit(f"{log.read_text()[-3000:]}\nThe contestant failed: see {log}")
            elif peak > gigabytes * 1e9:
                ended = "memory"
            elif time.time() - started > seconds:
                ended = "time"
        spent = time.time() - started
    finally:
        for one in _family(process):
            with suppress(psutil.NoSuchProcess):
                one.kill()
        process.wait()
    # The clock of a file is that of the process that wrote it, so polling adds no error.
    saved = [(step, _written(path) - started, path) for step, path in _snapshots(out).items()]
    saved = sorted(one for one in saved if one[0] and one[1] <= seconds)
    return {"ended": ended, "seconds": min(spent, seconds), "megabytes": peak / 1e6}, saved


def _family(process):
    with suppress(psutil.NoSuchProcess):
        return [*process.children(recursive=True), process]
    return []


def _resident(process):
    with suppress(psutil.NoSuchProcess):
        return sum(one.memory_info().rss for one in _family(process))
    return 0


def _snapshots(out):
    return {int(path.stem): path for path in out.glob("snapshots/*") if path.stem.isdecimal()}


def _written(path):
    return max(file.stat().st_mtime for file in [path, *path.rglob("*")])
