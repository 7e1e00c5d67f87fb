"""A run in progress: the loop, with the hooks that write its folder."""

import logging
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from functools import partial
from threading import Event
from typing import Any

from sparring.configuration.changes import stored_table
from sparring.configuration.schema import Config
from sparring.engine.contract import Game
from sparring.rollout.match import Arena
from sparring.spec.errors import DivergedError, GameError, SparringError, UserError
from sparring.store.checkpoints import save_checkpoint
from sparring.store.code import originals
from sparring.store.files import remove
from sparring.store.folder import RunFolder
from sparring.store.metrics import MetricsLog, mend_metrics
from sparring.store.migrations import migrate_checkpoint
from sparring.store.notices import notify
from sparring.store.record import Record
from sparring.training.budget import Budget
from sparring.training.loop import train
from sparring.training.machine import stop_requests
from sparring.training.population import Population
from sparring.training.recovery import Checkpoint
from sparring.training.testing import Examiner
from sparring.training.trainer import CollectorFactory

Listener = Callable[[dict[str, Any], Budget], None]
"""Hears each line of metrics, and may stop the budget."""

MILESTONES = 4

_log = logging.getLogger("sparring")


class Training:
    """All that can affect its future is in `state_dict`."""

    def __init__(
        self, game: Game, config: Config, folder: RunFolder, remote: CollectorFactory | None = None
    ) -> None:
        self.game, self.config, self.folder = game, config, folder
        self.budget, arena = Budget.of(config.run.steps, config.run.minutes), Arena(game)
        self.population = own = Population(arena, config, folder, self.budget, remote)
        self._examiner = Examiner(arena, config, own.roster.find, own.main)
        self._milestones: list[int] = []
        self._metrics_bytes, self._saved_at = 0, 0.0
        self._resumed: Record | None = None

    def run(self, listener: Listener) -> None:
        """Trains until the budget is spent. On Ctrl-C it saves and raises KeyboardInterrupt."""
        population, budget = self.population, self.budget
        self.folder.discard_after(budget.steps if population.newest else -1)
        if self._resumed:
            self._metrics_bytes = mend_metrics(self.folder, self._resumed)
        log = MetricsLog(self.folder, self._metrics_bytes, budget.steps)
        with self._telling_what_is_kept(), closing(log), stop_requests() as stop:
            population.begin()
            self._checkpoint(log)
            hooks = (
                population.freeze_if_due,
                partial(self._report_if_due, log, listener),
                population.restart_if_due,
                partial(self._checkpoint_if_due, log, stop),
            )
            train(population.step, self.config.run.worlds, budget, hooks)
        main = population.main
        if not (main.league.restarts_learners or all(one.version for one in main.learners)):
            _log.warning(
                "A learner made no update: the budget ended before its first batch, its warm-up "
                "or, for the QMIX family, its first whole episode."
            )

    def _report_if_due(self, log: MetricsLog, listener: Listener) -> None:
        budget, population = self.budget, self.population
        with_tests = self._examiner.is_due(budget) or budget.is_spent
        if not (budget.is_due("report", budget.share * self.config.run.reports) or with_tests):
            return
        sides = population.main.report()
        self._examiner.observe(sides)
        for side, tests in self._examiner.examine(budget).items() if with_tests else ():
            sides[self.game.spec.side_names[side]]["test"] = tests
        news, population.news = population.news, {}
        when = {"step": budget.steps, "progress": budget.now.progress, "seconds": budget.seconds}
        log.write(line := {**when, **news, "sides": sides})
        listener(line, budget)
        if budget.is_stopped and population.newest != f"@{budget.steps}":
            population.freeze_if_due()

    def _checkpoint_if_due(self, log: MetricsLog, stop: Event) -> None:
        budget, stopping = self.budget, stop.is_set()
        if milestone := budget.is_due("milestone", min(budget.now.progress, 1) * MILESTONES):
            self._milestones.append(budget.steps)
        overdue = budget.seconds - self._saved_at >= self.config.run.checkpoint_seconds
        if budget.is_spent or milestone or stopping or overdue:
            self._checkpoint(log)
        if stopping:
            raise KeyboardInterrupt

    def _checkpoint(self, log: MetricsLog) -> None:
        self._metrics_bytes, self._saved_at = log.sync(), self.budget.seconds
        settings, frozen = stored_table(self.config, self.folder), self.population.frozen
        step, state = self.budget.steps, self.state_dict()
        save_checkpoint(self.folder, step, state, self._milestones, settings, frozen)

    @contextmanager
    def _telling_what_is_kept(self) -> Iterator[None]:
        try:
            yield
        except SparringError as error:
            if kept := self.folder.checkpoint_steps():
                error.args = (self._with_advice(error, kept[-1]),)
            raise

    def _with_advice(self, error: SparringError, kept: int) -> str:
        if isinstance(error, DivergedError):
            return (
                f"Training stopped at step {self.budget.steps}: {error}. "
                f"The last good checkpoint is {self.folder.checkpoint(kept)}. "
                "Try a lower learner.learning_rate or smaller reward weights."
            )
        advice = f"To go on from the checkpoint at step {kept:,}"
        if isinstance(error, GameError) and originals(self.folder):
            advice = (
                "The run plays a copy of your code, so fix your own file and train a new "
                f"run. To try the copy again from the checkpoint at step {kept:,}"
            )
        return (
            f"{error}\nTraining stopped at step {self.budget.steps:,}. "
            f'{advice}: sparring resume "{self.folder.path}"'
        )

    def resume_from(self, checkpoint: Checkpoint) -> None:
        """Writes nothing: the folder is put in order when training goes on."""
        try:
            self.load_state_dict(migrate_checkpoint(checkpoint.state, self.game.spec))
        except (KeyError, IndexError, ValueError, TypeError, RuntimeError) as error:
            if checkpoint.record.settings is not None or isinstance(error, SparringError):
                raise
            raise UserError(
                f"{self.folder.config} does not fit the checkpoint, which is too old to say what "
                "was edited. Undo any edit to the game, the league, the networks or the worlds."
            ) from error
        self.population.frozen, self._resumed = checkpoint.frozen, checkpoint.record

    def remake_snapshot(self) -> None:
        """That of the present step, which is missing or damaged."""
        remove(place := self.folder.snapshot(self.budget.steps))
        self.population.save("", self.population.main)
        notify(f"{place} was missing or damaged. It is whole again.")

    def state_dict(self) -> dict[str, Any]:
        return {
            "budget": asdict(self.budget),
            **self.population.state_dict(),
            "examiner": self._examiner.state_dict(),
            "milestones": self._milestones,
            "metrics_bytes": self._metrics_bytes,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        vars(self.budget).update(asdict(Budget(**state["budget"])))
        self.population.load_state_dict(state)
        self._examiner.load_state_dict(state["examiner"])
        self._milestones, self._metrics_bytes = state["milestones"], state["metrics_bytes"]
