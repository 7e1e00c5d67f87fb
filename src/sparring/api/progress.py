"""What a run shows while it works: a live table on a terminal, and plain lines elsewhere."""

import time
from datetime import timedelta
from pathlib import Path
from typing import Any, Self

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from sparring.configuration.sources import Setup
from sparring.diagnosis import diagnose
from sparring.spec.text import printable
from sparring.store.folder import RunFolder
from sparring.store.metrics import read_metrics
from sparring.training.budget import Budget

SECONDS_BETWEEN_LINES, SECONDS_BETWEEN_FRAMES = 10.0, 0.1
EXAMINATIONS = 20
_COLUMNS = {"return": "return/agent", "payoff": "payoff/agent", "score": "score"}


class Display:
    """Writes to standard error, which leaves standard output to results."""

    def __init__(self, folder: RunFolder, setup: Setup, quiet: bool, resume: Path) -> None:
        """`resume` is the folder that goes on after Ctrl-C: the run, or its study."""
        config, spec = setup.config, setup.game.spec
        learners = " and ".join(dict.fromkeys(config.learner_of(s).label for s in spec.side_names))
        self._title = f"Training {learners} on {setup.game.label}, in {folder.path}"
        self._console = _console(quiet)
        self._resume, self._notes = resume, setup.game.notes
        self._live = Live(console=self._console, auto_refresh=False)
        self._figures: dict[str, dict[str, Any]] = {}
        self._printed_at = -SECONDS_BETWEEN_LINES
        self._folder, self._setup = folder, setup
        self._examined, self._told = 0, set[tuple[str, str]]()

    def __enter__(self) -> Self:
        for line in (self._title, *self._notes):
            self._say(line)
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._live.stop()
        if kind is KeyboardInterrupt:
            self._say(f'Stopped. To go on: sparring resume "{self._resume}"')

    def tell_path(self, obstacle: str | None) -> None:
        slow = f"Stepwise path: Python runs at every step, because of {obstacle}."
        self._say(slow if obstacle else "Compiled path: whole segments are played without Python.")

    def phase(self, name: str) -> None:
        self._live.stop()
        self._console.print(name)

    def show(self, line: dict[str, Any], budget: Budget) -> None:
        for side, figures in line["sides"].items():
            self._figures.setdefault(side, {}).update(figures)
        left = timedelta(seconds=round(budget.seconds_left))
        speed = budget.steps / max(budget.seconds, 1e-9)
        status = f"step {budget.steps:,}, {speed:,.0f} a second, {left} left"
        if self._console.is_terminal:
            bar = ProgressBar(budget.seconds + budget.seconds_left, budget.seconds, width=60)
            self._live.start()
            self._live.update(Group(self._table(), bar, Text(f" {status}")), refresh=True)
        elif budget.is_spent or budget.seconds - self._printed_at >= SECONDS_BETWEEN_LINES:
            self._printed_at = budget.seconds
            sides = [
                f"{side}: " + ", ".join(f"{name} {value}" for name, value in cells.items())
                for side, figures in self._figures.items()
                if (cells := _cells(figures))
            ]
            self._say(" | ".join([status, *sides]))
        if (round_ := int(budget.share * EXAMINATIONS)) > self._examined:
            self._examined = round_
            self.examine()

    def examine(self, verdict: dict[str, Any] | None = None) -> None:
        """Prints what the doctor finds, once for each kind and side."""
        if self._console.quiet:
            return
        lines = read_metrics(self._folder)
        for finding in diagnose(self._setup.game, self._setup.config, lines, verdict):
            if (finding.kind, finding.side) not in self._told:
                self._told.add((finding.kind, finding.side))
                self._say(f"Doctor, at step {finding.step:,}. {finding}")

    def _say(self, text: str) -> None:
        self._console.print(printable(text), soft_wrap=True)

    def _table(self) -> Table:
        rows = {side: _cells(figures) for side, figures in self._figures.items()}
        names = dict.fromkeys(name for cells in rows.values() for name in cells)
        table = Table("side", *names, box=None, pad_edge=False)
        for side, cells in rows.items():
            texts = [side, *(cells.get(name, "") for name in names)]
            table.add_row(*(Text(printable(text)) for text in texts))
        return table


class JudgingDisplay:
    """One line that changes on a terminal. Elsewhere a new line now and then, if it takes long."""

    def __init__(self, quiet: bool) -> None:
        self._console = _console(quiet)
        self._live = Live(console=self._console, auto_refresh=False, transient=True)
        self._shown_at = time.monotonic()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, activity: str, share: float) -> None:
        pause = SECONDS_BETWEEN_FRAMES if self._console.is_terminal else SECONDS_BETWEEN_LINES
        if self._console.quiet or time.monotonic() - self._shown_at < pause:
            return
        self._shown_at, line = time.monotonic(), f"Judging: {activity}, {min(share, 0.99):.0%}"
        if self._console.is_terminal:
            self._live.start()
            self._live.update(Text(line), refresh=True)
        else:
            self._console.print(line)


def announce(text: str, quiet: bool) -> None:
    _console(quiet).print(printable(text), soft_wrap=True)


def _console(quiet: bool) -> Console:
    return Console(stderr=True, quiet=quiet, markup=False, highlight=False, emoji=False)


def _cells(figures: dict[str, Any]) -> dict[str, str]:
    cells = {title: f"{figures[key]:.2f}" for key, title in _COLUMNS.items() if key in figures}
    if tests := figures.get("test"):
        measure = "score" if "score" in next(iter(tests.values())) else "payoff"
        cells[f"test {measure}"] = " ".join(f"{n} {t[measure]:.2f}" for n, t in tests.items())
    return cells
