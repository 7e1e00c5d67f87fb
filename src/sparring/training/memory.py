"""Refuses a run that would not fit in memory, before any network or buffer is made."""

from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil

from sparring.configuration.schema import Config
from sparring.engine.contract import Game
from sparring.learners.footprint import FLOAT, Footprint
from sparring.learners.registry import kind_of
from sparring.spec.errors import UserError
from sparring.spec.layout import layout_of
from sparring.training.roster import PLAYERS_IN_MEMORY
from sparring.training.trainer import is_mirrored, learner_tasks

FRAMES = 8
"""Copies of the worlds' observations that exist during a step."""
WIDE = 10_000
"""An observation of this many numbers is probably an image."""
_CGROUPS = (
    ("memory.max", "memory.current", "memory.stat"),
    ("memory/memory.limit_in_bytes", "memory/memory.usage_in_bytes", "memory/memory.stat"),
)


def require_memory(game: Game, config: Config) -> None:
    parts, gigabytes = memory_needed(game, config), config.run.gigabytes
    needed, limit = sum(parts.values()), gigabytes * 1e9 or free_memory()
    if needed <= limit:
        return
    which = "run.gigabytes allows" if gigabytes else "this computer has free"
    ranked = sorted(parts.items(), key=lambda part: -part[1])
    lines = [f"This run needs about {_gb(needed)}, and {which} {_gb(limit)}."]
    lines += [f"  {_gb(size)} for {what}." for what, size in ranked if size > needed / 20]
    if (width := game.spec.observation_width) >= WIDE:
        lines.append(
            f"Most of that follows from observations of {width:,} numbers an agent. Make them "
            "smaller in the game itself or, for an outside game's images, raise game.assume.shrink."
        )
    raise UserError("\n".join(lines))


def memory_needed(game: Game, config: Config) -> dict[str, float]:
    """Bytes, by what they are for and how to lower them."""
    spec, league, run = game.spec, config.league, config.run
    each = [
        kind_of(settings.name).load().footprint(task, settings)
        for task, settings in learner_tasks(game, config, np.random.default_rng(0), {})
    ]
    learners = Footprint(*map(sum, zip(*each, strict=True)))
    trainers = 2 if league.name == "exploiters" else 1
    seats = len(spec.sides) if is_mirrored(game, config) else 1
    frozen = 2  # A snapshot on its way to the disk, or in test games.
    if len(spec.sides) > 1 and league.name not in ("latest", "fixed"):
        frozen += min(
            seats * (run.snapshots + (trainers - 1) * league.exploiters), PLAYERS_IN_MEMORY
        )
    frame = len(spec.agents) * (spec.observation_width + layout_of(spec).mask_width)
    frame += len(spec.sides) * spec.state_width * bool(spec.state)
    return {
        "networks, with their gradients, optimisers and targets: lower learner.hidden": (
            trainers * learners.networks
        ),
        "the activations of a gradient step: lower learner.batch_size or learner.hidden": (
            learners.minibatch
        ),
        "stored steps: lower learner.replay_size or, for ppo, learner.batch_size": (
            trainers * learners.experience
        ),
        "frozen players: lower run.snapshots or learner.hidden": frozen * learners.snapshot,
        "the worlds: lower run.worlds": trainers * seats * FRAMES * FLOAT * run.worlds * frame,
    }


def free_memory() -> float:
    """The least of what the computer, a container and a limit on the process leave."""
    free, process = [psutil.virtual_memory().available], psutil.Process()
    if hasattr(psutil, "RLIMIT_AS") and (most := process.rlimit(psutil.RLIMIT_AS)[0]) > 0:
        free.append(most - process.memory_info().vms)
    for names in _CGROUPS:
        with suppress(OSError, ValueError, KeyError):  # There is none, or its limit is "max".
            limit, used, stat = (Path("/sys/fs/cgroup", name).read_text("ascii") for name in names)
            counts = dict(line.split() for line in stat.splitlines())
            cached = int(counts["active_file"]) + int(counts["inactive_file"])
            free.append(int(limit) - int(used) + cached)
    return max(min(free), 0)


def _gb(size: float) -> str:
    return f"{size / 1e9:,.2f} GB"
