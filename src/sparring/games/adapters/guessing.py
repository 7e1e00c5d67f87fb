"""What random play shows of an outside game: its sides, and whether their returns cancel."""

import logging
import re
import time
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sparring.games.batch import world_seeds
from sparring.games.contract import Game
from sparring.games.outside import open_batch

STEPS, EPISODES, SECONDS = 3000, 200, 30.0
"""Random play stops at whichever of these comes first."""
DEVIATIONS = 4.0
"""A correlation counts if it is this many standard errors from zero."""

_log = logging.getLogger("sparring")


class Trial(NamedTuple):
    rewards: np.ndarray
    """[step, agent]."""
    returns: np.ndarray
    """[episode, agent]. If no episode ended, the one that was cut off."""

    @property
    def episode_steps(self) -> float:
        return len(self.rewards) / len(self.returns)


def random_play(game: Game) -> Trial:
    batch, rng = open_batch(game, world_seeds(1, 0)), np.random.default_rng(0)
    rewards, ends, deadline = list[np.ndarray](), [0], time.monotonic() + SECONDS
    while len(rewards) < STEPS and len(ends) <= EPISODES and time.monotonic() < deadline:
        batch.actions[:] = batch.layout.random_actions(slice(None), batch.masks, rng)
        batch.step()
        rewards.append(batch.terms[0, :, 0].astype(float))
        ends += [len(rewards)] * int(batch.over[0])
        batch.restart()
    totals = np.cumsum([np.zeros_like(rewards[0]), *rewards], axis=0)
    return Trial(np.array(rewards), np.diff(totals[ends if ends[1:] else [0, -1]], axis=0))


def guess_sides(trial: Trial, names: Sequence[str], in_turns: bool) -> dict[str, list[str]]:
    """Two sides if the agents split into two camps whose rewards move against each other.

    It looks at changes from step to step, since the levels of dense rewards drift together.
    Then it looks at returns, for games that pay only the winner.
    """
    changes = np.diff(trial.rewards, axis=0)
    moves = changes.std(0) > 1e-12 if len(changes) else np.zeros(len(names), bool)
    second = np.zeros(len(names), bool)
    if moves.sum() > 1:
        second[moves] = _opposed(changes[:, moves])
        if not second.any() and (trial.returns[:, moves].std(0) > 1e-12).all():
            second[moves] = _opposed(trial.returns[:, moves])
    elif len(names) == 2 and in_turns:
        second[1] = True

    if len(names) > 1 and not moves.all():
        silent = [name for name, moved in zip(names, moves, strict=True) if not moved]
        _log.warning(
            "Under random play the rewards of %s never changed, so check their sides.",
            ", ".join(silent),
        )
        for index in np.flatnonzero(~moves).tolist() if moves.sum() > 1 else ():
            kin = moves & [_stem(name) == _stem(names[index]) for name in names]
            second[index] = second[(kin if kin.any() else moves).argmax()]
    camps = [
        [n for n, own in zip(names, second, strict=True) if own == (second[0] != i)] for i in (0, 1)
    ]
    return dict(zip(_side_names(camps), camps, strict=True)) if camps[1] else {"team": camps[0]}


def _opposed(samples: np.ndarray) -> np.ndarray:
    """Marks one of two camps of columns that clearly move against each other, or else none."""
    together = np.corrcoef(samples.T)
    apart = np.linalg.eigh(together)[1][:, -1] > 0
    across = together[np.ix_(apart, ~apart)]
    clear = -min(DEVIATIONS / np.sqrt(len(samples)), 0.999 if len(samples) > 3 else 2)
    return apart & bool(across.size and across.mean() < clear)


def is_zero_sum(trial: Trial, camps: Sequence[Sequence[int]]) -> bool:
    """Whether the two sides' returns cancelled in every episode, as sums or as means."""
    if len(camps) != 2:
        return False
    sums = np.array([trial.returns[:, list(camp)].sum(1) for camp in camps])
    means = sums / np.array([[len(camp)] for camp in camps])
    return any((abs(both.sum(0)) <= 1e-4 * abs(both).max()).all() for both in (sums, means))


def _stem(name: str) -> str:
    return re.sub(r"[\W_]*\d+$", "", name)


def _side_names(camps: Sequence[Sequence[str]]) -> list[str]:
    stems = [{_stem(name) for name in camp} for camp in camps]
    if all(len(own) == 1 for own in stems) and stems[0] != stems[1]:
        names = [min(own) for own in stems]
    else:
        names = [camp[0] if len(camp) == 1 else "" for camp in camps]
    return names if all(name.isidentifier() for name in names) else ["first", "second"]
