"""The doctor: finds in a run's figures the ways in which training fails. See docs/doctor.md."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.diagnosis import behaviour, learning
from sparring.diagnosis.findings import Finding
from sparring.diagnosis.history import FEWEST_LINES, LATE, History, late_lines
from sparring.games.contract import Game
from sparring.training.config import Config

__all__ = ["CHECKS", "Finding", "caveat", "diagnose"]

CHECKS = (
    behaviour.idle,
    learning.value_explosion,
    learning.spikes,
    behaviour.jitter,
    learning.oscillation,
    behaviour.false_progress,
    behaviour.dominant_term,
    learning.stale_samples,
    learning.entropy_collapse,
)
"""Each is named for the kind of failure that it finds."""


def caveat(lines: Sequence[Mapping[str, Any]]) -> str:
    """Why finding nothing would say little, if it would."""
    recent = lines[late_lines(lines, LATE)]
    if len(recent) < FEWEST_LINES:
        return "Most checks need more reports, under the present settings, than the run has made."
    if not any("movement" in side for line in recent for side in line["sides"].values()):
        return "This run's metrics have no figures of behaviour, which several checks need."
    return ""


def diagnose(
    game: Game,
    config: Config,
    lines: Sequence[Mapping[str, Any]],
    verdict: Mapping[str, Any] | None = None,
) -> list[Finding]:
    """What is wrong with each side that learns, as of the last line of metrics."""
    sides = lines[-1]["sides"] if lines else ()
    histories = [History(game.spec, config, side, lines, verdict) for side in sides]
    return [
        Finding(check.__name__, history.side, lines[-1]["step"], *found)
        for check in CHECKS
        for history in histories
        if (found := check(history))
    ]
