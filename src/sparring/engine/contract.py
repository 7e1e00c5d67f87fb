"""The game contract: a few functions of plain scalar Python about one world."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple

import numpy as np

from sparring.engine.chance import uniform
from sparring.engine.controls import Controls
from sparring.engine.linker import Program, Rule, require_function
from sparring.engine.records import Record, world_type
from sparring.engine.shapes import Shape
from sparring.spec.errors import GameError, unknown
from sparring.spec.game import Field, GameSpec, Group, Mirror, Part, Side, Term
from sparring.store.objects import object_label

if TYPE_CHECKING:
    from sparring.engine.batch import Batch

KNOCKED_OUT = -1e15
"""A standing below any points, to which a count of steps can still be added exactly."""
MANY_AGENTS = 8
SMALLEST_BOARD = 4
"""On a narrower one, a convolution sees nearly all of it at once, and has nothing to share."""
DENSE_CELLS = 100
"""On a board of no more, a dense network is many times quicker, and so stronger at equal time."""


class Cost(NamedTuple):
    """What playing a kind of game costs. It is counted in steps, so that budgets repeat."""

    plays_per_update: int
    """How many steps of play take as long as one of training."""
    quick_steps: int
    """About how many steps of play take a few seconds."""
    in_bulk: bool
    """Many worlds take hardly longer than one, and they can be drawn side by side."""


@dataclass(frozen=True)
class Bot:
    """A scripted player. `rule(world, me, action)` fills in one agent's action."""

    name: str
    rule: Rule
    sides: tuple[str, ...] = ()
    """The sides it can play. None named means all."""
    about: str = ""
    from_view: bool = False
    """The rule is `rule(view, mask, dice, action)`, so it knows only what a player would.

    `dice` takes the place of the world in `uniform`, `integer` and `normal`.
    """


@dataclass(frozen=True)
class MaskRule:
    """Takes choices away from a learner. `rule(view, choice)` says which, head by head.

    It works on many samples at once. See docs/contest-guide.md.
    """

    name: str
    rule: Rule
    chance: float = 0.0
    """That it applies in an episode of training, where the settings give none."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Game:
    """Rules, and a description of what they read and write. See docs/writing-a-game.md."""

    worlds_at_once: ClassVar[int] = 4096
    """The most games of a match that are played side by side."""
    steps_at_once: ClassVar[int] = 1
    """The longest segment, where Python runs at every step. Ctrl-C waits for its end."""
    is_quick: ClassVar[bool] = True
    """Millions of steps take only minutes."""

    sides: Sequence[Side]
    terms: Sequence[Term]
    max_steps: int
    world: Mapping[str, Any]
    """The game's own fields of the world, declared as for `record`."""
    reset: Rule
    """`reset(world)` starts an episode, in a world that holds only what `setup` put there."""
    step: Rule
    """`step(world)` reads `world.action`, moves the world on and adds to `world.reward`."""
    observe: Rule
    """`observe(world, me, view)` fills in what the living agent `me` sees, from zeros."""
    legal: Rule | None = None
    """`legal(world, me, mask)` sets the choices that an acting agent may not take to False."""
    exploring_start: Rule | None = None
    """`exploring_start(world)` follows `reset` in some training episodes, to start elsewhere."""
    state: Sequence[Part] = ()
    observe_state: Rule | None = None
    """`observe_state(world, side, view)` fills in the fields of `state`."""
    setup: Callable[[Record], None] | None = None
    """`setup(world)` writes what no episode changes, such as options. It is not compiled."""
    draw: Callable[[Record], Iterable[Shape]] | None = None
    """`draw(world)` describes a frame. It is not compiled."""
    frame: tuple[float, float, float, float] = (-1.0, -1.0, 1.0, 1.0)
    """The part of the plane that the viewer shows: left, bottom, right, top."""
    choice_names: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For a head, what the viewer calls each of its choices or numbers."""
    controls: Controls | None = None
    """How a person plays it."""
    bots: Sequence[Bot] = ()
    mask_rules: Sequence[MaskRule] = ()
    mirrors: Sequence[Mirror] = ()
    about: str = ""
    symmetric: bool = False
    turn_based: bool = False
    perfect_information: bool = False
    """The world holds nothing that is hidden from a player, so a search may read all of it."""
    packed_actions: bool = False
    best_by: Literal["auto", "outcome", "payoff"] = "auto"
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """Settings by section that this game needs, which lie between a recipe and the user's own."""
    name: str = "game"
    options: Mapping[str, Any] = field(default_factory=dict)
    """The options that made this game. `load_game` fills in these, their help and the name."""
    option_help: Mapping[str, str] = field(default_factory=dict)
    replaced: Mapping[Rule, Rule] = field(default_factory=dict)
    guests: Mapping[str, Sequence[int]] = field(default_factory=dict)
    """The sides of the Python players that a run's settings name."""

    def __post_init__(self) -> None:
        if not all(isinstance(bot, Bot) for bot in self.bots):
            raise GameError('bots is a list of Bot, as in bots=[Bot("greedy", greedy)].')
        for role, rule in self._entries().items():
            require_function(rule, role)
        if self.mask_rules and self.legal is None:
            raise GameError("Mask rules narrow a game's masks, and this game has none.")
        if bool(self.state) != bool(self.observe_state):
            raise GameError("A game gives both state and observe_state, or neither.")
        for bot in self.bots:
            for side in bot.sides:
                self.spec.side_index(side)
        _ = self.world_type  # Refuse a bad description here, on the user's own line.

    @cached_property
    def spec(self) -> GameSpec:
        return GameSpec(
            sides=tuple(self.sides),
            terms=tuple(self.terms),
            max_steps=self.max_steps,
            symmetric=self.symmetric,
            turn_based=self.turn_based,
            masked=self.legal is not None,
            packed_actions=self.packed_actions,
            best_by=self.best_by,
            state=tuple(self.state),
            mirrors=tuple(map(_plain, self.mirrors)),
        )

    @property
    def label(self) -> str:
        """The name without a folder or a function: `duel` for `games/duel.py:make`."""
        source = object_label(self.name) or self.name.rpartition(":")[0] or self.name
        return Path(source).stem if source.endswith(".py") else source

    @property
    def cost(self) -> Cost:
        return Cost(plays_per_update=4, quick_steps=1_500_000, in_bulk=True)

    @property
    def kinds(self) -> tuple[str, ...]:
        """The recipes that it shares with other games, from the most general."""
        views = {agent.observation for agent in self.spec.agents}
        grids = [part.grid for part in views.pop() if isinstance(part, Field) and part.grid]
        grids = [grid for grid in grids if grid.height * grid.width > DENSE_CELLS]
        if views or not any(min(grid.height, grid.width) >= SMALLEST_BOARD for grid in grids):
            return ()
        if not any(grid.is_image for grid in grids):
            return ("board",)
        return ("image", "many_images") if len(self.spec.agents) >= MANY_AGENTS else ("image",)

    @property
    def notes(self) -> list[str]:
        """What a run should tell its user before it starts."""
        return []

    @cached_property
    def world_type(self) -> np.dtype:
        return world_type(self.spec, self.world)

    def sides_of(self, player: Any) -> list[int]:
        """Those that a Python player names in its attribute `sides`, or else all."""
        names = getattr(player, "sides", None) or self.spec.side_names
        return sorted(map(self.spec.side_index, [names] if isinstance(names, str) else names))

    def bots_for(self, side: int) -> dict[str, Bot]:
        name = self.spec.side_names[side]
        return {bot.name: bot for bot in self.bots if not bot.sides or name in bot.sides}

    @property
    def may_have_winners(self) -> bool:
        return len(self.sides) > 1

    def batch(self, seeds: np.ndarray, *, interpreted: bool = False) -> "Batch":
        """A world for each seed."""
        from sparring.engine.batch import Batch

        return Batch(self, seeds, interpreted=interpreted)

    @property
    def obstacle(self) -> str | None:
        """What keeps it from training in compiled segments, if anything does."""
        return None

    def check(self) -> None:
        """Raises a GameError at the first fault that a little play shows."""
        from sparring.engine.checker import check_rules

        check_rules(self)
        if self.exploring_start:
            check_rules(self.for_training(1.0))

    def for_training(self, share: float) -> "Game":
        """The same game, with its exploring start in a `share` of the episodes."""
        if not (share and (start := self.exploring_start)):
            return self

        def _sometimes(world: Record) -> None:
            if uniform(world, 0.0, 1.0) < share:
                start(world)
                if world.finished:
                    raise ValueError("exploring_start ended the game, which it must leave open")

        return replace(self, reset=_then(self.reset, _sometimes), exploring_start=None)

    def for_replay(self) -> "Game":
        """The same game, in the form that gives pictures."""
        return self

    def close(self) -> None:
        """Stops whatever the game has started outside. It can still be played afterwards."""

    def rules(self) -> dict[str, list[Rule]]:
        """Every function that the game and its bots reach, by name."""
        found: dict[str, list[Rule]] = {}
        for entry in self._entries().values():
            for rule in Program(entry, self.replaced).originals:
                if rule not in found.setdefault(rule.__name__, []):
                    found[rule.__name__].append(rule)
        return {name: rules for name, rules in found.items() if not name.startswith("_")}

    def with_rule(self, old: str | Rule, new: Rule) -> "Game":
        """This game with `new` wherever it called `old`. `new` may itself call `old`."""
        require_function(new, "A rule")
        name, rules = old if isinstance(old, str) else old.__name__, self.rules()
        matches = [rule for rule in rules.get(name, ()) if isinstance(old, str) or rule is old]
        if not matches:
            raise unknown(name, "a rule of this game", sorted(rules))
        if len(matches) > 1:
            raise GameError(f"Several rules are named {name}. Pass the function, not its name.")
        start = None if name == "reset" else self.exploring_start  # It would undo the new one.
        return replace(self, replaced={**self.replaced, matches[0]: new}, exploring_start=start)

    def with_term(self, name: str, rule: Rule, weight: float = 1.0) -> "Game":
        """Adds a shaping term. After each step, agent `me` earns `rule(world, me)` of it."""
        require_function(rule, "A reward term")

        def _pay(world: Record) -> None:
            for me in range(len(world.reward)):
                world.reward[me][name] = rule(world, me)

        term = Term(name, weight, _summary(rule), shaping=True)
        return replace(self, terms=(*self.terms, term), step=_then(self.step, _pay))

    def with_fields(
        self, fields: Mapping[str, Any], *, reset: Rule | None = None, step: Rule | None = None
    ) -> "Game":
        """Adds fields to the world. `reset` and `step` run after the game's own."""
        for name in fields.keys() & self.world.keys():
            raise GameError(f"The world already has a field named {name}.")
        start = self.exploring_start
        return replace(
            self,
            world={**self.world, **fields},
            reset=_then(self.reset, reset) if reset else self.reset,
            exploring_start=_then(start, reset) if start and reset else start,
            step=_then(self.step, step) if step else self.step,
        )

    def with_observation(self, part: Field | Group, rule: Rule, side: str | None = None) -> "Game":
        """Appends `part` to what one side sees, or all. `rule(world, me, view)` fills it in."""
        require_function(rule, "An observation rule")
        chosen = self.spec.sides if side is None else [self.spec.sides[self.spec.side_index(side)]]
        first = self.observe

        def _observe(world: Record, me: int, view: Record) -> None:
            first(world, me, view)
            rule(world, me, view)

        def extended(old: Side) -> Side:
            agents = (replace(a, observation=(*a.observation, part)) for a in old.agents)
            return replace(old, agents=tuple(agents)) if old in chosen else old

        return replace(self, sides=tuple(map(extended, self.spec.sides)), observe=_observe)

    def with_bot(self, name: str, rule: Rule, *sides: str) -> "Game":
        """Adds `bot:NAME`, for the named sides or for all."""
        if any(bot.name == name for bot in self.bots):
            raise GameError(f"This game already has a bot named {name}.")
        return replace(self, bots=(*self.bots, Bot(name, rule, sides, _summary(rule))))

    def with_mask_rule(self, name: str, rule: Rule) -> "Game":
        """Adds a mask rule. It applies in every episode unless the settings give a probability."""
        require_function(rule, "A mask rule")
        if any(known.name == name for known in self.mask_rules):
            raise GameError(f"This game already has a mask rule named {name}.")
        return replace(self, mask_rules=(*self.mask_rules, MaskRule(name, rule, 1.0)))

    def _entries(self) -> dict[str, Rule]:
        optional = {"legal": self.legal, "observe_state": self.observe_state}
        optional["exploring_start"] = self.exploring_start
        return {
            "reset": self.reset,
            "step": self.step,
            "observe": self.observe,
            **{role: rule for role, rule in optional.items() if rule is not None},
            **{f"bot:{bot.name}": bot.rule for bot in self.bots},
        }


def finish(world: Record, winner: int) -> None:
    """Ends the episode. `winner` is a side's index, or DRAW."""
    world.finished = True
    world.winner = winner


def knock_out(world: Record, side: int) -> None:
    """Places a side behind all that are still in, and level with those knocked out at this step."""
    world.standing[side] = min(world.standing[side], KNOCKED_OUT + world.steps)


def _then(first: Rule, second: Rule) -> Rule:
    require_function(second, "A rule")

    def _both(world: Record) -> None:
        first(world)
        second(world)

    return _both


def _plain(mirror: Mirror) -> Mirror:
    """With tuples for any ranges, so that it can be stored."""
    choices = {name: tuple(map(int, order)) for name, order in mirror.choices.items()}
    return Mirror(dict(mirror.flips), choices, tuple(mirror.negates))


def _summary(rule: Rule) -> str:
    return (rule.__doc__ or "").strip().partition("\n")[0]
