"""The players that a tournament is made of."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from sparring.engine.contract import Game
from sparring.judging.openness import TEMPERATURE, hides_nothing
from sparring.league.nash import NEGLIGIBLE
from sparring.players.base import Player, PlayerBySide
from sparring.players.lookup import (
    all_scripts,
    find_player,
    located,
    mixture_of,
    mixture_player,
    scripts,
    sides_for,
)
from sparring.players.mask_rules import under_rules
from sparring.players.policy import NetworkPlayer, Policy
from sparring.players.snapshot import (
    load_whole_policy,
    snapshot_policy_spec,
    snapshot_sides,
    snapshot_spec,
)
from sparring.spec.errors import UserError
from sparring.store.folder import RunFolder


@dataclass(frozen=True)
class Entrant:
    """A player on one ladder. A ladder is a side, or both sides of a symmetric game.

    More than two sides have one ladder, whose players take each seat in turn.
    """

    ladder: int
    name: str
    kind: Literal["snapshot", "mixture", "script", "response"]
    run: str = ""
    snapshots: Mapping[int, float] = field(default_factory=dict, hash=False)
    greedy: bool = False
    """It takes its most probable action, and does not sample one."""

    @property
    def step(self) -> int | None:
        return next(iter(self.snapshots)) if self.kind == "snapshot" else None

    def describe(self) -> dict[str, Any]:
        about = {"name": self.name, "kind": self.kind, "run": self.run, "step": self.step}
        shares = {str(step): share for step, share in self.snapshots.items()}
        return {**about, "snapshots": shares, "greedy": self.greedy}


class Entrants:
    """Every snapshot of some runs, and the game's scripts, ladder by ladder."""

    def __init__(
        self,
        game: Game,
        runs: Mapping[str, RunFolder],
        mask_rules: Sequence[str] = (),
        warm_starts: Container[str] = (),
    ) -> None:
        """`runs` are by label. A lone run's label is empty. `warm_starts` began from a player."""
        self.game, self.runs, self._mask_rules = game, runs, mask_rules
        self.warm_starts = warm_starts
        spec, trained = game.spec, {}
        for label, folder in runs.items():
            if not (steps := folder.snapshot_steps()):
                raise UserError(f"{folder.path} has no snapshot yet.")
            last = folder.snapshot(steps[-1])
            trained[label] = steps, snapshot_sides(last, snapshot_spec(last))
        self.steps = sum(steps[-1] for steps, _ in trained.values())
        """Of all the runs' training together."""
        self.many_sided = len(spec.sides) > 2
        self.alike = spec.symmetric and all(len(sides) == 1 for _, sides in trained.values())
        """Each player has one policy for all sides."""
        self.mirrored = self.alike or self.many_sided
        """There is one ladder, though the game has several sides."""
        self._trained = {label: sides for label, (_, sides) in trained.items()}
        self.ladders = range(1 if self.mirrored else len(spec.sides))

        self.scripts = [
            [
                Entrant(ladder, name, "script")
                for name in (all_scripts(game) if self.many_sided else scripts(game, ladder))
            ]
            for ladder in self.ladders
        ]
        self.snapshots = [
            [
                Entrant(ladder, f"{label}@{step}", "snapshot", label, {step: 1.0})
                for label, (steps, sides) in trained.items()
                if ladder in sides or spec.symmetric or self.many_sided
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
        self._stand_ins: dict[int, Entrant] = {}
        self.responses: dict[str, dict[int, Policy]] = {}
        """The best responses that the judge has trained, by name and side."""

    @cached_property
    def temperature(self) -> float:
        """At which the snapshots sample that take one."""
        lasts = {label: run.snapshot(run.snapshot_steps()[-1]) for label, run in self.runs.items()}
        designs = [
            snapshot_policy_spec(last, snapshot_spec(last), side)
            for label, last in lasts.items()
            for side in self._trained[label]
        ]
        can_cool = any(design.takes_a_temperature for design in designs)
        return TEMPERATURE if can_cool and hides_nothing(self.game) else 1.0

    def invite(self, name: str, side: int, stands_in: bool = False) -> None:
        """Adds a player that is not of these runs. It takes part as a script does."""
        guest = Entrant(0 if self.mirrored else side, name, "script")
        if guest not in self.scripts[guest.ladder]:
            self.load(guest)
            self.scripts[guest.ladder].append(guest)
        if stands_in:
            self._stand_ins.setdefault(side, guest)

    def on_side(self, entrant: Entrant, side: int) -> Entrant:
        """Who plays that side for it. One that has no seat there needs a stand-in."""
        if side in self.seats(entrant):
            return entrant
        return self._stand_ins.get(side, self.scripts[0][0])

    def title(self, ladder: int) -> str:
        """The side under which the verdict lists a ladder."""
        firsts = (sides[0] for sides in self._trained.values() if self.many_sided)
        return self.game.spec.side_names[next(firsts, ladder)]

    def rival(self, ladder: int) -> int:
        return ladder if len(self.ladders) == 1 else 1 - ladder

    def of_run(self, ladder: int, label: str) -> list[Entrant]:
        return [entrant for entrant in self.snapshots[ladder] if entrant.run == label]

    def thin_out(self, count: int) -> int:
        """Keeps each run's first snapshot and up to `count` others. Returns how many it drops."""
        before = max(map(len, self.snapshots))
        for ladder in self.ladders:
            runs = [self.of_run(ladder, label) for label in self.runs]
            self.snapshots[ladder] = [
                o for own in runs for o in own[:1] + spread_out(own[1:], count)
            ]
        return before - max(map(len, self.snapshots))

    def seats(self, entrant: Entrant) -> Sequence[int]:
        """The sides that it takes in turn."""
        spec = self.game.spec
        if spec.symmetric and not (self.many_sided and entrant.kind == "script"):
            return range(len(spec.sides))
        if not self.many_sided:
            return [entrant.ladder]
        if entrant.kind == "script":
            return sides_for(entrant.name, self.game)
        return (
            [*self.responses[entrant.name]]
            if entrant.kind == "response"
            else self._trained[entrant.run]
        )

    def attacking_sides(self, victim: Entrant) -> Sequence[int]:
        """Those for which a response to `victim` is trained."""
        return self.seats(victim) if self.many_sided else [self.rival(victim.ladder)]

    def add_response(self, victim: Entrant, policies: dict[int, Policy]) -> list[Entrant]:
        """Returns it sampling, and greedy."""
        self.responses[name := f"response {len(self.responses)}"] = policies
        ladder = self.rival(victim.ladder)
        return [Entrant(ladder, name, "response", greedy=greedy) for greedy in (False, True)]

    def policy(self, entrant: Entrant, side: int | None = None) -> Policy:
        """Of a snapshot or a response, or of a mixture's likeliest snapshot."""
        side = self._home(entrant) if side is None else side
        if entrant.kind == "response":
            return self.responses[entrant.name][side]
        step = max(entrant.snapshots, key=entrant.snapshots.__getitem__)
        return load_whole_policy(self.runs[entrant.run].snapshot(step), self.game.spec, side)

    def load(self, entrant: Entrant) -> Player:
        """Among more than two sides, a player for all of them."""
        if not self.many_sided or (self.alike and entrant.kind != "script"):
            return self._load(entrant, self._home(entrant))
        sides = range(len(self.game.spec.sides))
        return PlayerBySide({side: self._load(self.on_side(entrant, side), side) for side in sides})

    def _home(self, entrant: Entrant) -> int:
        return self.seats(entrant)[0] if self.many_sided else entrant.ladder

    def _load(self, entrant: Entrant, side: int) -> Player:
        if entrant.kind == "script":
            home = next((run.path for run in self.runs.values()), Path())
            return find_player(located(entrant.name, home), self.game, side)
        player: Player
        if entrant.kind == "response":
            player = NetworkPlayer(self.responses[entrant.name][side], entrant.greedy)
        else:
            folder, mixture = self.runs[entrant.run], dict(entrant.snapshots)
            greedy = mixture if entrant.greedy else ()
            player = mixture_player(folder, mixture, self.game.spec, side, greedy, self.temperature)
        return under_rules(player, self.game, self._mask_rules)


def mixture(members: Sequence[Entrant], weights: Iterable[float]) -> Entrant:
    """Of snapshots of one run. It is a snapshot itself if that has all the weight."""
    shares = {one: float(w) for one, w in zip(members, weights, strict=True) if w > NEGLIGIBLE}
    first = next(iter(shares))
    if len(shares) == 1:
        return first
    steps = {step: share for one, share in shares.items() for step in one.snapshots}
    return Entrant(first.ladder, f"{first.run}@best", "mixture", first.run, steps)


def spread_out(entrants: Sequence[Entrant], count: int) -> list[Entrant]:
    """Up to `count` at even distances, ending with the last."""
    if count >= len(entrants):
        return list(entrants)
    places = {round((len(entrants) - 1) * (i + 1) / count) for i in range(count)}
    return [entrants[place] for place in sorted(places)]
