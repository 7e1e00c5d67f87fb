"""Gathers what the page that compares several runs shows."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple
from urllib.parse import quote

from sparring.configuration.sources import Setup
from sparring.reporting.charts import Chart, Series
from sparring.reporting.comparison import (
    ComparedRun,
    Sample,
    SeedGroup,
    at_equal_steps,
    common_end,
    differences,
    grouped,
    telling_keys,
)
from sparring.reporting.curves import names_under
from sparring.reporting.progress import TEST_MEASURES, TRAINING
from sparring.reporting.settings import by_section, settings_of
from sparring.reporting.sheets import Rows, settings_rows
from sparring.spec.errors import UserError
from sparring.store.code import code_digest
from sparring.store.folder import RunFolder, labels
from sparring.store.metrics import read_metrics
from sparring.viewer.palette import pen

COMPARED = ("return", "payoff", "score")


class Measure(NamedTuple):
    chart: Chart
    samples: dict[int, Sample]


def comparison_page(opened: Sequence[tuple[RunFolder, Setup]], place: Path) -> dict[str, Any]:
    """`place` is the folder that the page will lie in."""
    _require_one_game(opened)
    game, folders = opened[0][1].game, [folder for folder, _ in opened]
    runs = [
        ComparedRun(
            name, setup.config.run.seed, settings_of(setup) | _code(folder), read_metrics(folder)
        )
        for name, (folder, setup) in zip(labels(folders), opened, strict=True)
    ]
    groups = grouped(runs)
    differing, names = differences(groups), _names(groups)
    shared = {key: value for key, value in groups[0].settings.items() if key not in differing}
    tests, training = _measures(groups, names, game.spec.side_names)
    return {
        "game": game,
        "runs": runs,
        "groups": groups,
        "names": names,
        "differences": differing,
        "rewards_differ": any(key.startswith("reward.") for key in differing),
        "games_differ": any(key.startswith("game.") for key in differing),
        "end": common_end(groups),
        "tests": tests,
        "training": training,
        "links": {
            run.name: _link(folder.report, place) for run, folder in zip(runs, folders, strict=True)
        },
        "settings": by_section(shared),
        "figures": {"tests": [m.chart for m in tests], "training": [m.chart for m in training]},
        "sheets": {
            "groups": _group_rows(groups, names, differing),
            "tests": _final_rows(tests, names),
            "training": _final_rows(training, names),
            "settings": settings_rows(shared),
        },
    }


def _group_rows(
    groups: Sequence[SeedGroup], names: Sequence[str], differing: Mapping[str, Sequence[Any]]
) -> Rows:
    rows = [
        (run.name, names[i], run.seed, *(values[i] for values in differing.values()))
        for i, group in enumerate(groups)
        for run in group.runs
    ]
    return [("run", "group", "seed", *differing), *rows]


def _final_rows(measures: Sequence[Measure], names: Sequence[str]) -> Rows:
    """A row for each run, with its group's mean beside it."""
    rows: Rows = [("figure", "step", "group", "mean", "low", "high", "run", "value")]
    for chart, samples in measures:
        for i, one in samples.items():
            group = (
                chart.title,
                one.steps[-1],
                names[i],
                one.mean,
                *(one.interval or (None, None)),
            )
            rows += [
                (*group, run.name, value) for run, value in zip(one.runs, one.final, strict=True)
            ]
    return rows


def _require_one_game(opened: Sequence[tuple[RunFolder, Setup]]) -> None:
    first, own = opened[0]
    identity = own.game.label, own.game.spec.side_names
    for folder, setup in opened[1:]:
        if (setup.game.label, setup.game.spec.side_names) != identity:
            raise UserError(
                f"{first.path} and {folder.path} are runs of different games, {own.game.label} and "
                f"{setup.game.label}, so their results cannot be compared. Report on each apart."
            )


def _code(folder: RunFolder) -> dict[str, str]:
    """An edit to the user's files makes another experiment, though no setting shows it."""
    return {"game.code (hash)": code_digest(folder)[:8]} if folder.code.exists() else {}


def _names(groups: Sequence[SeedGroup]) -> list[str]:
    keys = telling_keys(groups)

    def name(group: SeedGroup) -> str:
        own = {key: group.settings[key].strip('"') for key in keys if key in group.settings}
        return ", ".join(f"{key.removesuffix('.name')}={value}" for key, value in own.items())

    return [name(group) or ("the others" if keys else "all runs") for group in groups]


def _measures(
    groups: Sequence[SeedGroup], names: Sequence[str], sides: Sequence[str]
) -> tuple[list[Measure], list[Measure]]:
    """Those of test games, and those of training."""

    def measure(title: str, side: int, *path: str) -> Measure:
        samples = at_equal_steps(groups, sides[side], *path)
        series = [
            Series(names[i], pen(i), one.steps, one.median, one.quartiles if one.interval else None)
            for i, one in samples.items()
        ]
        chart = Chart(f"{sides[side]}: {title}", series, side=side, share=path[-1] == "score")
        return Measure(chart, samples)

    lines = [line for group in groups for run in group.runs for line in run.lines]
    tests = [
        measure(f"{key} against {other}" if len(sides) > 1 else key, side, "test", other, key)
        for side, name in enumerate(sides)
        for other in names_under(lines, name, "test")
        for key in TEST_MEASURES
    ]
    training = [
        measure(TRAINING[key][0].lower(), side, key)
        for side in range(len(sides))
        for key in COMPARED
    ]
    return [one for one in tests if one.samples], [one for one in training if one.samples]


def _link(report: Path, place: Path) -> str | None:
    if not report.exists():
        return None
    try:
        relative = Path(os.path.relpath(report.resolve(), place.resolve()))
    except ValueError:  # Windows has no relative path between drives.
        return report.resolve().as_uri()
    return quote(os.fsencode(relative.as_posix()))
