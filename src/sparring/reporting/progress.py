"""What one run's metrics show: its curves, its events, and whom each side met."""

from collections.abc import Container, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sparring.configuration.printing import inline
from sparring.reporting.charts import Chart, Series, with_data
from sparring.reporting.curves import Lines, curve, names_under
from sparring.training import glossary
from sparring.viewer import wording
from sparring.viewer.palette import Pen, Pens, pen, side_pen

TRAINING = {
    "return": ("Return per agent", "The weighted reward that the learner is paid, per episode."),
    "payoff": ("Payoff", "The game's own measure, without shaping, per episode."),
    "score": ("Score", "Against whomever the league chose."),
    "episode_steps": ("Episode length", "In steps."),
}
"""The title and the note of each metric that training reports for a side."""

PARTS = {
    "tests": "Test games",
    "training": "Training games",
    "terms": "Reward by term",
    "behaviour": "Behaviour",
    "learner": "Inside the learner",
}
BEHAVIOUR = ("movement", "contacts", "decided", "shaking")
TEST_MEASURES = ("score", "payoff")


class Event(NamedTuple):
    step: int
    text: str


class Meeting(NamedTuple):
    opponent: str
    games: int
    score: float | None
    payoff: float | None


def events(lines: Lines) -> list[Event]:
    found = []
    for line in lines:
        texts = [f"{k} changed to {inline(v)}." for k, v in line.get("changes", {}).items()]
        if exploiter := line.get("exploiter"):
            result = ""
            if "score" in exploiter:
                result = f", with a score of {wording.percent(exploiter['score'])}"
            elif "payoff" in exploiter:
                result = f", with a payoff of {wording.number(exploiter['payoff'])}"
            texts.append(f"An exploiter joined the pool{result}.")
        if texts:
            found.append(Event(line["step"], " ".join(texts)))
    return found


def meetings(lines: Lines, side: str) -> list[Meeting]:
    """Each opponent of a side over the whole run, with snapshots in the order of their steps."""
    history: dict[str, list[Mapping[str, float]]] = {}
    for line in lines:
        for name, met in line["sides"].get(side, {}).get("opponents", {}).items():
            history.setdefault(name, []).append(met)

    def mean(own: Sequence[Mapping[str, float]], key: str) -> float | None:
        known = [met for met in own if key in met]
        games = [met["games"] for met in known]
        return float(np.average([met[key] for met in known], weights=games)) if known else None

    found = [
        Meeting(
            name, int(sum(met["games"] for met in own)), mean(own, "score"), mean(own, "payoff")
        )
        for name, own in history.items()
    ]
    return sorted(found, key=lambda one: wording.step_of(one.opponent))


def progress_charts(
    lines: Lines, sides: Sequence[str], pens: Pens, unweighted: Container[str]
) -> dict[str, list[Chart]]:
    """The charts of each part of the page, with the run's events marked."""
    parts = {
        "tests": _tests(lines, sides, pens),
        "training": [
            Chart(title, _by_side(lines, sides, key), note, share=key == "score")
            for key, (title, note) in TRAINING.items()
        ],
        "terms": [_terms(lines, side, name, unweighted) for side, name in enumerate(sides)],
        "behaviour": [
            Chart(key, _by_side(lines, sides, key), glossary.SIDE[key]) for key in BEHAVIOUR
        ],
        "learner": _learner(lines, sides),
    }
    marks = [event.step for event in events(lines)]
    return {
        part: [replace(chart, marks=marks, subject=PARTS[part]) for chart in with_data(charts)]
        for part, charts in parts.items()
    }


def _tests(lines: Lines, sides: Sequence[str], pens: Pens) -> list[Chart]:
    charts = []
    for side, name in enumerate(sides):
        keys = {
            other: (other, pens[other]) if len(sides) > 1 else (name, side_pen(side))
            for other in names_under(lines, name, "test")
        }
        for measure in TEST_MEASURES:
            paths = {key: (name, "test", other, measure) for other, key in keys.items()}
            series = _series(lines, paths)
            charts.append(Chart(f"{name}: {measure}", series, side=side, share=measure == "score"))
    return charts


def _terms(lines: Lines, side: int, name: str, unweighted: Container[str]) -> Chart:
    terms = names_under(lines, name, "terms")
    paid = [t for t in terms if (found := curve(lines, name, "terms", t)) and found.values.any()]
    paths = {(term, pen(place)): (name, "terms", term) for place, term in enumerate(paid)}
    unpaid = {
        "Never earned": [term for term in terms if term not in paid and term not in unweighted],
        "With a weight of 0": [term for term in terms if term not in paid and term in unweighted],
    }
    note = " ".join(f"{why}: {', '.join(names)}." for why, names in unpaid.items() if names)
    return Chart(name, _series(lines, paths), note, side, measure="weighted reward per episode")


def _learner(lines: Lines, sides: Sequence[str]) -> list[Chart]:
    keys = dict.fromkeys(key for name in sides for key in names_under(lines, name, "learner"))
    return [
        Chart(key, _by_side(lines, sides, "learner", key), glossary.about_learner(key))
        for key in keys
    ]


def _by_side(lines: Lines, sides: Sequence[str], *path: str) -> list[Series]:
    series = _series(lines, {(name, side_pen(i)): (name, *path) for i, name in enumerate(sides)})
    drawn = [one.values.astype(np.float32) for one in series]
    if len(series) == 2 and np.array_equal(drawn[0], drawn[1]):
        series[1] = series[1]._replace(pen=series[1].pen.dashed())  # Or it would hide the first.
    return series


def _series(lines: Lines, paths: Mapping[tuple[str, Pen], Sequence[str]]) -> list[Series]:
    return [
        Series(label, stroke, *found)
        for (label, stroke), path in paths.items()
        if (found := curve(lines, *path))
    ]
