"""The doctor: finds in a run's metrics the ways in which training fails. See docs/doctor.md."""

from collections.abc import Mapping, Sequence
from typing import Any

from sparring.configuration.schema import Config
from sparring.diagnosis import behaviour, learning, narrowing, outcome
from sparring.diagnosis.findings import Finding
from sparring.diagnosis.history import FEWEST_LINES, LATE, History, late_lines
from sparring.engine.contract import Game

__all__ = ["CHECKS", "Finding", "caveat", "diagnose"]

CHECKS = (
    outcome.no_reward,
    behaviour.idle,
    learning.value_explosion,
    learning.spikes,
    behaviour.jitter,
    learning.oscillation,
    behaviour.false_progress,
    behaviour.dominant_term,
    learning.stale_samples,
    narrowing.entropy_collapse,
    narrowing.narrow_self_play,
    outcome.no_progress,
)
"""Each is named for the kind of failure that it finds."""


def caveat(
    game: Game,
    config: Config,
    lines: Sequence[Mapping[str, Any]],
    verdict: Mapping[str, Any] | None = None,
) -> str:
    """Why finding nothing would say little, if it would."""
    histories = _histories(game, config, lines, verdict)
    if histories and all(outcome.is_stalled(h) and not outcome.no_progress(h) for h in histories):
        return (
            "The judge finds neither the best player nor the last ahead of the first snapshot. "
            "That is a failure, unless the first policy was already as good as any."
        )
    recent = lines[late_lines(lines, LATE)]
    if len(recent) < FEWEST_LINES:
        return "Most checks need more reports, under the present settings, than the run has made."
    if not any("movement" in side for line in recent for side in line["sides"].values()):
        return "This run has no metrics of behaviour, which several checks need."
    return ""


def diagnose(
    game: Game,
    config: Config,
    lines: Sequence[Mapping[str, Any]],
    verdict: Mapping[str, Any] | None = None,
) -> list[Finding]:
    """What is wrong with each side that learns, as of the last line of metrics."""
    histories = _histories(game, config, lines, verdict)
    return [
        Finding(check.__name__, history.side, lines[-1]["step"], *found)
        for check in CHECKS
        for history in histories
        if (found := check(history))
    ]


def _histories(
    game: Game,
    config: Config,
    lines: Sequence[Mapping[str, Any]],
    verdict: Mapping[str, Any] | None,
) -> list[History]:
    sides = lines[-1]["sides"] if lines else ()
    return [History(game.spec, config, side, lines, verdict) for side in sides]
