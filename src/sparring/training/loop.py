"""The one training loop."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from typing import Any

from sparring.core.errors import DivergedError, GameError, SparringError, UserError
from sparring.core.schedule import Moment
from sparring.games.contract import Game
from sparring.league.leagues import Pfsp, Psro
from sparring.players.lookup import located
from sparring.rollout.match import Arena, Results
from sparring.runs.code import originals
from sparring.runs.files import remove, write_json
from sparring.runs.folder import RunFolder
from sparring.runs.metrics import MetricsLog, mend_metrics
from sparring.runs.notices import notify
from sparring.runs.record import Record
from sparring.training.budget import Budget
from sparring.training.camp import Camp, Elsewhere
from sparring.training.checkpoints import save_checkpoint
from sparring.training.config import Config
from sparring.training.exploiters import Exploiter
from sparring.training.heritage import inherit
from sparring.training.machine import stop_requests
from sparring.training.recovery import Checkpoint
from sparring.training.roster import Roster
from sparring.training.testing import Examiner

Listener = Callable[[dict[str, Any], Budget], None]
"""Hears each line of metrics."""

MILESTONES = 4
TABLE_KEY = 3

_log = logging.getLogger("sparring")


class Training:
    """A run in progress. All that can affect its future is in `state_dict`."""

    def __init__(
        self, game: Game, config: Config, folder: RunFolder, elsewhere: Elsewhere | None = None
    ) -> None:
        self.game, self.config, self.folder, self._elsewhere = game, config, folder, elsewhere
        self.budget = Budget.of(config.run.steps, config.run.minutes)
        self.roster = Roster(game, folder)
        self.main = Camp(game, config, self.roster.find, elsewhere=elsewhere)
        self.exploiter: Exploiter | None = None
        self.news: dict[str, Any] = {}
        """Goes into the next line of metrics."""
        self._arena = Arena(game)
        self._examiner = Examiner(self._arena, config, self.roster.find, self.main)
        self._milestones: list[int] = []
        self._metrics_bytes = 0
        self._newest = ""
        self._frozen: list[str] = []
        self._resumed: Record | None = None

    def resume_from(self, checkpoint: Checkpoint) -> None:
        """Writes nothing: the folder is put in order when training goes on."""
        try:
            self.load_state_dict(checkpoint.state)
        except (KeyError, IndexError, ValueError, TypeError, RuntimeError) as error:
            if checkpoint.record.settings is not None or isinstance(error, SparringError):
                raise
            raise UserError(
                f"{self.folder.config} does not fit the checkpoint, which is too old to say what "
                "was edited. Undo any edit to the game, the league, the networks or the worlds."
            ) from error
        self._frozen, self._resumed = checkpoint.frozen, checkpoint.record

    def remake_snapshot(self) -> None:
        """That of the present step, which is missing or damaged."""
        main, step = self.main, self.budget.steps
        remove(self.folder.snapshot(step))
        self.roster.save("", step, map(main.frozen, main.sides))
        notify(f"{self.folder.snapshot(step)} was missing or damaged. It is whole again.")

    def run(self, listener: Listener) -> None:
        """Trains until the budget is spent. On Ctrl-C it saves and raises KeyboardInterrupt."""
        budget, run, league = self.budget, self.config.run, self.config.league
        self._put_in_order()
        log = MetricsLog(self.folder, self._metrics_bytes, budget.steps)
        with self._telling_what_is_kept(), closing(log), stop_requests() as stop:
            if not self._newest:
                for learner in self.main.learners if run.start_from else ():
                    inherit(located(run.start_from, self.folder.path), self.game.spec, learner)
                self._snapshot()
            self._checkpoint(log)
            saved_at, started_at = budget.seconds, time.monotonic() - budget.seconds

            while not budget.is_spent:
                self._step()
                budget.steps += run.worlds
                budget.seconds = time.monotonic() - started_at
                share, last = budget.share, budget.is_spent

                froze = not self.exploiter and budget.is_due("snapshot", share * run.snapshots)
                if froze or last:
                    self._snapshot()
                if not (last or self.exploiter):
                    self._consider_exploiter()

                test = self._examiner.is_due(budget)
                if budget.is_due("report", share * run.reports) or test or last:
                    log.write(line := self._line(with_tests=test or last))
                    listener(line, budget)
                if froze and not last and league.name == "psro" and league.restart:
                    self.main.renew_learners()

                milestone = budget.is_due("milestone", min(budget.now.progress, 1) * MILESTONES)
                if milestone:
                    self._milestones.append(budget.steps)
                stopping = stop.is_set()
                overdue = budget.seconds - saved_at >= run.checkpoint_seconds
                if last or milestone or stopping or overdue:
                    self._checkpoint(log)
                    saved_at = budget.seconds
                if stopping:
                    raise KeyboardInterrupt
        if league.name != "psro" and not all(learner.version for learner in self.main.learners):
            _log.warning(
                "A learner made no update: the budget ended before its first batch, its warm-up "
                "or, for the QMIX family, its first whole episode."
            )

    def _put_in_order(self) -> None:
        """Makes the folder what it was at the checkpoint."""
        folder, main, step = self.folder, self.main, self.budget.steps
        folder.discard_after(step if self._newest else -1)
        if self._resumed:
            self._metrics_bytes = mend_metrics(folder, self._resumed)
        if self._newest and isinstance(main.league, Psro):
            self._write_mixture(main.league)

    @contextmanager
    def _telling_what_is_kept(self) -> Iterator[None]:
        try:
            yield
        except SparringError as error:
            if (kept := self.folder.checkpoint_steps()) and not isinstance(error, DivergedError):
                advice = f"To go on from the checkpoint at step {kept[-1]:,}"
                if isinstance(error, GameError) and originals(self.folder):
                    advice = (
                        "The run plays a copy of your code, so fix your own file and train a new "
                        f"run. To try the copy again from the checkpoint at step {kept[-1]:,}"
                    )
                error.args = (
                    f"{error}\nTraining stopped at step {self.budget.steps:,}. "
                    f'{advice}: sparring resume "{self.folder.path}"',
                )
            raise

    def _step(self) -> None:
        now = self.budget.now
        try:
            if self.exploiter is None:
                self.main.step(now)
            elif self.exploiter.step(now):
                self._admit(self.exploiter)
        except DivergedError as error:
            good = self.folder.checkpoint(self.folder.checkpoint_steps()[-1])
            raise DivergedError(
                f"Training stopped at step {now.steps}: {error}. "
                f"The last good checkpoint is {good}. "
                "Try a lower learner.learning_rate or smaller reward weights."
            ) from None

    def _snapshot(self) -> None:
        main, league = self.main, self.main.league
        remove(self.folder.verdict)  # It would speak for a snapshot that it has not seen.
        self._newest = self.roster.save("", self.budget.steps, map(main.frozen, main.sides))
        self._frozen.append(self._newest)
        league.add(self._newest, self._meet)
        if isinstance(league, Psro):
            self._write_mixture(league)

    def _meet(self, first: str, second: str, games: int) -> Results:
        players = [self.roster.find(first, 0), self.roster.find(second, 1)]
        return self._arena.match(players, games, self.config.run.seed, TABLE_KEY)

    def _write_mixture(self, league: Psro) -> None:
        sides = {}
        for side in self.main.sides:
            shares = zip(league.pool[side], league.mixtures[side], strict=True)
            snapshots = {name.removeprefix("@"): float(share) for name, share in shares if share}
            sides[self.game.spec.side_names[side]] = {"snapshots": snapshots}
        write_json(self.folder.mixture, {"sides": sides})

    def _consider_exploiter(self) -> None:
        """Exploiters start at even distances, with none at the budget's start or its end."""
        league, now = self.config.league, self.budget.now
        if league.name == "exploiters" and self.budget.is_due(
            "exploiter", now.progress * league.exploiters + 0.5
        ):
            if self._newest != f"@{now.steps}":
                self._snapshot()
            self.exploiter = self._new_exploiter(self._newest, now)

    def _new_exploiter(self, victim: str, start: Moment) -> Exploiter:
        return Exploiter(self.game, self.config, self.roster.find, victim, start, self._elsewhere)

    def _admit(self, exploiter: Exploiter) -> None:
        camp, league = exploiter.camp, self.main.league
        step = self.budget.steps + self.config.run.worlds
        name = self.roster.save("exploiter", step, map(camp.frozen, camp.sides))
        self._frozen.append(name)
        assert isinstance(league, Pfsp)
        league.add_exploiter(name, self._meet)
        self.news["exploiter"] = {"name": name, **exploiter.figures}
        self.exploiter = None

    def _line(self, with_tests: bool) -> dict[str, Any]:
        sides, budget = self.main.report(), self.budget
        self._examiner.observe(sides)
        for side, tests in self._examiner.examine(budget).items() if with_tests else ():
            sides[self.game.spec.side_names[side]]["test"] = tests
        news, self.news = self.news, {}
        when = {"step": budget.steps, "progress": budget.now.progress, "seconds": budget.seconds}
        return {**when, **news, "sides": sides}

    def _checkpoint(self, log: MetricsLog) -> None:
        self._metrics_bytes = log.sync()
        step, state = self.budget.steps, self.state_dict()
        save_checkpoint(self.folder, step, state, self._milestones, self.config, self._frozen)

    def state_dict(self) -> dict[str, Any]:
        return {
            "budget": asdict(self.budget),
            "main": self.main.state_dict(),
            "exploiter": self.exploiter and self.exploiter.state_dict(),
            "examiner": self._examiner.state_dict(),
            "news": self.news,
            "newest": self._newest,
            "milestones": self._milestones,
            "metrics_bytes": self._metrics_bytes,
        }

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.budget = Budget(**state["budget"])
        self.main.load_state_dict(state["main"])
        if saved := state["exploiter"]:
            self.exploiter = self._new_exploiter(saved["victim"], Moment(*saved["start"]))
            self.exploiter.camp.load_state_dict(saved["camp"])
        self._examiner.load_state_dict(state.get("examiner", self._examiner.state_dict()))
        self.news, self._newest = state["news"], state["newest"]
        self._milestones, self._metrics_bytes = state["milestones"], state["metrics_bytes"]
