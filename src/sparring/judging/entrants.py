"""The players that a tournament is made of."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal

from sparring.core.errors import UserError
from sparring.games.contract import Game
from sparring.players.base import Player
from sparring.players.lookup import find_player, mixture_of, mixture_player, scripts
from sparring.players.mask_rules import under_rules
from sparring.players.snapshot import snapshot_sides, snapshot_spec
from sparring.runs.folder import RunFolder


@dataclass(frozen=True)
class Entrant:
    """A player on one ladder. A ladder is a side, or both sides of a symmetric game."""

    ladder: int
    name: str
    kind: Literal["snapshot", "mixture", "script"]
    run: str = ""
    snapshots: Mapping[int, float] = field(default_factory=dict, compare=False)

    @property
    def step(self) -> int | None:
        return next(iter(self.snapshots)) if self.kind == "snapshot" else None

    def describe(self) -> dict[str, Any]:
        about = {"name": self.name, "kind": self.kind, "run": self.run, "step": self.step}
        return {**about, "snapshots": {str(step): share for step, share in self.snapshots.items()}}


class Field:
    """Every snapshot of some runs, and the game's scripts, ladder by ladder."""

    def __init__(
        self, game: Game, runs: Mapping[str, RunFolder], mask_rules: Sequence[str] = ()
    ) -> None:
        """`runs` are by label. A lone run's label is empty."""
        self.game, self.runs, self._mask_rules = game, runs, mask_rules
        spec, trained = game.spec, {}
        for label, folder in runs.items():
            if not (steps := folder.snapshot_steps()):
                raise UserError(f"{folder.path} has no snapshot yet.")
            last = folder.snapshot(steps[-1])
            trained[label] = steps, snapshot_sides(last, snapshot_spec(last))
        self.mirrored = spec.symmetric and all(len(sides) == 1 for _, sides in trained.values())
        self.ladders = range(1 if self.mirrored else len(spec.sides))

        self.scripts = [
            [Entrant(ladder, name, "script") for name in scripts(game, ladder)]
            for ladder in self.ladders
        ]
        self.snapshots = [
            [
                Entrant(ladder, f"{label}@{step}", "snapshot", label, {step: 1.0})
                for label, (steps, sides) in trained.items()
                if ladder in sides or spec.symmetric
                for step in steps
            ]
            for ladder in self.ladders
        ]
        self.mixtures = [
            [
                Entrant(ladder, f"{label}@psro", "mixture", label, mixture_of(run, "psro", ladder))
                for label, run in runs.items()
                if run.mixture.exists()
            ]
            for ladder in self.ladders
        ]

    def rival(self, ladder: int) -> int:
        return ladder if len(self.ladders) == 1 else 1 - ladder

    def of_run(self, ladder: int, label: str) -> list[Entrant]:
        return [entrant for entrant in self.snapshots[ladder] if entrant.run == label]

    def load(self, entrant: Entrant) -> Player:
        if entrant.kind == "script":
            return find_player(entrant.name, self.game, entrant.ladder)
        folder = self.runs[entrant.run]
        player = mixture_player(folder, dict(entrant.snapshots), self.game.spec, entrant.ladder)
        return under_rules(player, self.game, self._mask_rules)
