"""Gathers what the page about one run shows."""

from typing import Any

from sparring.reporting.palette import Pens
from sparring.reporting.progress import events, meetings, progress_charts
from sparring.reporting.replay import replays
from sparring.reporting.settings import by_section, settings_of
from sparring.reporting.strength import strength_charts
from sparring.runs.files import read_json
from sparring.runs.folder import RunFolder
from sparring.runs.metrics import read_metrics
from sparring.training.sources import Setup


def run_page(folder: RunFolder, setup: Setup) -> dict[str, Any]:
    game, config = setup.game, setup.config
    sides, lines = game.spec.side_names, read_metrics(folder)
    verdict = read_json(folder.verdict) if folder.verdict.exists() else None
    measure, pens = "rating" if len(sides) == 2 else "payoff", Pens()
    return {
        "name": folder.path.resolve().name,
        "game": game,
        "config": config,
        "sides": sides,
        "learners": list(dict.fromkeys(config.learner_of(side).name for side in sides)),
        "latest": lines[-1] if lines else None,
        "snapshots": folder.snapshot_steps(),
        "verdict": verdict,
        "replay": replays(game, folder, verdict is not None, config.judge.seed),
        "ratings": strength_charts(verdict, measure, pens) if verdict else [],
        "weakness": strength_charts(verdict, "weakness", pens) if verdict else [],
        "charts": progress_charts(lines, sides, pens),
        "events": events(lines),
        "meetings": {side: met for side in sides if (met := meetings(lines, side))},
        "settings": by_section(settings_of(setup)),
    }
