"""The players of a run: its main trainer, its snapshots, and the exploiters that attack them."""

from typing import Any

from sparring.configuration.schema import Config
from sparring.engine.contract import Game
from sparring.players.base import PlayerBySide
from sparring.players.lookup import located
from sparring.rollout.match import Arena, Results
from sparring.spec.schedule import Progress
from sparring.store.files import remove, write_json
from sparring.store.folder import RunFolder
from sparring.training.budget import Budget
from sparring.training.exploiters import Exploiter
from sparring.training.roster import Roster
from sparring.training.trainer import CollectorFactory, Trainer
from sparring.training.warm_start import warm_start

TABLE_KEY = 3


class Population:
    """It freezes players when they are due, and gives them to the league."""

    def __init__(
        self,
        arena: Arena,
        config: Config,
        folder: RunFolder,
        budget: Budget,
        remote: CollectorFactory | None,
    ) -> None:
        self._arena, self._config, self._folder = arena, config, folder
        self._budget, self._remote = budget, remote
        self.roster = Roster(self._game, folder)
        self.main = Trainer(self._game, config, self.roster.find, remote=remote)
        self.exploiter: Exploiter | None = None
        """While there is one, it trains in place of `main`."""
        self.newest = ""
        """The name of the latest snapshot. Before training begins there is none."""
        self.frozen: list[str] = []
        """Every snapshot and exploiter so far."""
        self.news: dict[str, Any] = {}
        """Goes into the next line of metrics."""
        self._is_restart_due = False

    @property
    def _game(self) -> Game:
        return self._arena.game

    def begin(self) -> None:
        """Takes the first snapshot or, in a run that resumes, restores its mixture."""
        if self.newest:
            return self._write_mixture()
        if source := self._config.run.start_from:
            for learner in self.main.learners:
                warm_start(
                    located(source, self._folder.path), self._game, learner, self._config.run
                )
        return self._snapshot()

    def step(self, now: Progress, most: int) -> int:
        return (self.exploiter or self.main).step(now, most)

    def freeze_if_due(self) -> None:
        budget, league = self._budget, self.main.league
        if self.exploiter and self.exploiter.is_done:
            self._admit(self.exploiter)
        count = budget.share * self._config.run.snapshots
        is_due = not self.exploiter and budget.is_due("snapshot", count)
        if is_due or budget.is_spent:
            self._snapshot()
        if not (self.exploiter or budget.is_spent):
            self._is_restart_due = is_due and league.restarts_learners
            if budget.is_due("exploiter", league.exploiters_due(budget.now)):
                if self.newest != f"@{budget.steps}":
                    self._snapshot()
                self.exploiter = self._new_exploiter(self.newest, budget.now)

    def restart_if_due(self) -> None:
        if self._is_restart_due:
            self._is_restart_due = False
            self.main.renew_learners()

    def save(self, kind: str, trainer: Trainer) -> str:
        return self.roster.save(kind, self._budget.steps, map(trainer.frozen, trainer.sides))

    def _snapshot(self) -> None:
        remove(self._folder.verdict)  # It would speak for a snapshot that it has not seen.
        self.newest = self.save("", self.main)
        self.frozen.append(self.newest)
        self.main.league.add(self.newest, self._meet)
        self._write_mixture()

    def _admit(self, exploiter: Exploiter) -> None:
        self.frozen.append(name := self.save("exploiter", exploiter.trainer))
        self.main.league.add_exploiter(name, self._meet)
        self.news["exploiter"] = {"name": name, **exploiter.figures}
        self.exploiter = None

    def _new_exploiter(self, victim: str, start: Progress) -> Exploiter:
        return Exploiter(self._game, self._config, self.roster.find, victim, start, self._remote)

    def _meet(self, first: str, second: str, games: int) -> Results:
        sides = range(len(self._game.spec.sides))
        player, field = (
            PlayerBySide({side: self.roster.find(name, side) for side in sides})
            for name in (first, second)
        )
        seats = sides if len(sides) > 2 else self._arena.seats_of(0)
        return self._arena.versus(player, field, seats, games, self._config.run.seed, TABLE_KEY)

    def _write_mixture(self) -> None:
        names, league = self._game.spec.side_names, self.main.league
        sides = {
            names[side]: {"snapshots": {n.removeprefix("@"): p for n, p in shares.items()}}
            for side in self.main.sides
            if (shares := league.mixture(side))
        }
        if sides:
            write_json(self._folder.mixture, {"sides": sides})

    def state_dict(self) -> dict[str, Any]:
        exploiter = self.exploiter and self.exploiter.state_dict()
        own = {"news": self.news, "newest": self.newest}
        return {"main": self.main.state_dict(), "exploiter": exploiter, **own}

    def load_state_dict(self, state: dict[str, Any]) -> None:
        self.main.load_state_dict(state["main"])
        if saved := state["exploiter"]:
            self.exploiter = self._new_exploiter(saved["victim"], Progress(*saved["start"]))
            self.exploiter.trainer.load_state_dict(saved["camp"])
        self.news, self.newest = state["news"], state["newest"]
