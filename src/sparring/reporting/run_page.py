"""Gathers what the page about one run shows."""

from typing import Any

from sparring.configuration.sources import Setup
from sparring.diagnosis import caveat, diagnose
from sparring.reporting.cross_play import heat_of
from sparring.reporting.progress import events, meetings, progress_charts
from sparring.reporting.settings import by_section, settings_of
from sparring.reporting.sheets import meeting_rows, settings_rows, verdict_sheets
from sparring.reporting.strength import strength_charts
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics
from sparring.viewer.palette import Pens
from sparring.viewer.replay import packed, replays


def run_page(folder: RunFolder, setup: Setup, is_training: bool = False) -> dict[str, Any]:
    """While a run trains, any verdict is from before it was resumed, and is left out."""
    game, config = setup.game, setup.config
    sides, lines = game.spec.side_names, read_metrics(folder)
    verdict = folder.read_verdict() if folder.verdict.exists() and not is_training else None
    measure, pens = "rating" if verdict and verdict["measure"] == "score" else "payoff", Pens()
    ratings = strength_charts(verdict, measure, pens) if verdict else []
    weakness = strength_charts(verdict, "weakness", pens) if verdict else []
    unweighted = [term for term, weight in config.reward.items() if weight == 0]
    charts, settings = progress_charts(lines, sides, pens, unweighted), settings_of(setup)
    met = {side: own for side in sides if (own := meetings(lines, side))}
    replay = replays(game, folder, verdict is not None, config.judge.seed, config.judge.mask_rules)
    axes = {"symmetric": ("the row", "the column"), "many-sided": ("one seat", "the field")}
    row, column = axes.get(verdict["kind"] if verdict else "", (sides[0], sides[-1]))
    return {
        "name": folder.path.resolve().name,
        "game": game,
        "config": config,
        "sides": sides,
        "learners": list(dict.fromkeys(config.learner_of(side).label for side in sides)),
        "latest": lines[-1] if lines else None,
        "snapshots": folder.snapshot_steps(),
        "verdict": verdict,
        "is_training": is_training,
        "findings": diagnose(game, config, lines, verdict),
        "caveat": caveat(game, config, lines, verdict),
        "replay": replay and packed(replay),
        "ratings": ratings,
        "weakness": weakness,
        "heat_sides": (row, column),
        "by_score": measure == "rating",
        "heat": heat_of(verdict, row, column) if verdict and verdict["table"] else None,
        "charts": charts,
        "events": events(lines),
        "meetings": met,
        "settings": by_section(settings),
        "figures": {"strength": ratings, "weakness": weakness, **charts},
        "sheets": {
            **(verdict_sheets(verdict) if verdict else {}),
            **({"opponents": meeting_rows(met)} if met else {}),
            "settings": settings_rows(settings),
        },
    }
