"""The batch runner: many worlds of one game, stepped by compiled rules into fixed arrays."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np

from sparring.engine import kernels
from sparring.engine.contract import Bot, Game
from sparring.engine.faults import not_finite_error, raise_at, raised_error, tell_where_stuck
from sparring.engine.guards import failed_line
from sparring.engine.linker import Compiled, Program, Rule, with_globals
from sparring.engine.records import DRAW, blank, mask_type, record, view_type
from sparring.engine.tables import payoff_weights, starting_world, tables_of
from sparring.engine.threads import cores, in_parts
from sparring.spec.errors import GameError
from sparring.spec.layout import layout_of

Shown = tuple[dict[Any, Any], dict[Any, Any]]
"""Observations and infos, by agent."""

_DICE = record(rng=(int, 4))


def world_seeds(count: int, *key: int) -> np.ndarray:
    """Seeds for `count` worlds. The seed at an index depends on `key` but not on `count`."""
    words = np.random.SeedSequence(key).generate_state(count, np.uint64)
    return (words >> np.uint64(1)).astype(np.int64)


class Batch:
    """Worlds, and the arrays through which players see them and act in them.

    Write `actions`, call `step`, read the results, then call `restart`. Between those two calls a
    world that is over still shows its last real observation. The arrays are reused: copy what you
    keep.
    """

    def __init__(self, game: Game, seeds: np.ndarray, *, interpreted: bool = False) -> None:
        self.game = game
        self.spec = spec = game.spec
        self.layout = layout = layout_of(spec)
        self.size = size = len(seeds)
        agents, own_states = len(spec.agents), len(spec.sides) if spec.state else 0

        self.worlds = blank(game.world_type, size)
        self.observations = np.zeros((size, agents, spec.observation_width), np.float32)
        self.masks = np.zeros((size, agents, layout.mask_width), bool)
        self.actions = np.zeros((size, agents, layout.action_width), np.float32)
        self.terms = np.zeros((size, agents, len(spec.terms)), np.float32)
        self.over = np.ones(size, bool)
        """The episode has terminated or was truncated."""
        self.terminated = self.worlds["finished"]
        self.truncated = self.worlds["truncated"]
        self.alive = self.worlds["alive"].view(bool)
        self.acts = self.worlds["acts"].view(bool)
        self.timed_out = self.worlds["timed_out"].view(bool)
        """Agents whose own episode was truncated while the game goes on."""
        self.steps = self.worlds["steps"]
        self.clock = self.worlds["clock"]
        self.winner = self.worlds["winner"]
        self.payoffs = self.worlds["payoff"]

        self.own_states = np.zeros((size, own_states, spec.state_width), np.float32)
        self.shows_states = True
        """Otherwise an outside game is spared the asking."""
        self.seeds = np.array(seeds, np.int64)
        self.episodes = np.zeros(size, np.int64)
        self._floats = self.worlds.view(np.float64).reshape(size, -1)
        self.words = self._floats.view(np.int64)
        self.standings = self._floats[:, -len(spec.sides) :]
        self.bytes = self._floats.view(np.uint8)
        self.rows = np.zeros((min(cores(), size), size + 8), np.int64)
        """For each thread, room for a list of worlds."""
        self.scratch: dict[Any, Any] = {}
        """What players' kernels work in."""
        self._interpreted, self.is_compiled = interpreted, False
        self._connect()
        self.restart()

    def _connect(self) -> None:
        """Links the rules to the arrays."""
        self._tables = tables_of(self.game)
        self._scripts: dict[Bot | None, Any] = {}
        """None is the random playout."""
        self._arguments = [self._thread_arguments() for _ in self.rows]
        self._step_seconds = 0.0

        rules = self._rules("reset", "step", "observe", "legal", "observe_state")
        types = [records.dtype for records in self._arguments[0][:4]]
        self._advance = self._link(with_globals(kernels.advance, **rules), types)
        self.is_compiled = isinstance(self._advance, Compiled)

    def _rules(self, *roles: str) -> dict[str, Rule]:
        return {role: rule for role in roles if (rule := getattr(self.game, role)) is not None}

    def step(self) -> None:
        """Plays `actions` in every world that is not over."""
        self._run(restart=False)

    def restart(self) -> None:
        """Starts the next episode in every world that is over."""
        if self.over.any():
            self._run(restart=True)

    def reseed(self, seeds: np.ndarray) -> None:
        """Starts every world again, as a new batch with these seeds would."""
        self.seeds[:], self.episodes[:], self.over[:] = seeds, 0, True
        self.restart()

    def run_bot(self, bot: Bot, side: int, rows: np.ndarray) -> None:
        """Writes the bot's choices for one side into `actions`, in the worlds `rows`."""
        script, arguments = self.script(bot, side, 0)
        with self.explaining():
            script(len(rows), rows, *arguments[2:])

    def script(self, bot: Bot, side: int, thread: int) -> tuple[Compiled, tuple[Any, ...]]:
        """A bot's `kernels.script`, and a thread's arguments for it."""
        worlds, views, _, masks, (floats, ints, view_numbers, *_) = self._arguments[thread]
        records = (worlds, views, masks, blank(_DICE, 1))
        if bot not in self._scripts:
            socket = {"bot_from_view" if bot.from_view else "bot": bot.rule}
            entry = with_globals(kernels.script, FROM_VIEW=bot.from_view, **socket)
            self._scripts[bot] = self._link(entry, [array.dtype for array in records])
        arrays = (floats, ints, view_numbers, self.observations, self.actions)
        own = self.spec.members(side)
        return self._scripts[bot], (0, self.rows[thread], own.start, own.stop, *records, arrays)

    def advance(self, thread: int) -> tuple[Compiled, tuple[Any, ...]]:
        """The same for `kernels.advance`."""
        return self._advance, (0, 0, False, *self._arguments[thread])

    def playout(self) -> tuple[Compiled, tuple[Any, ...]]:
        """The same for `kernels.playout`, on the first thread."""
        if None not in self._scripts:
            unseen = {name: self._tables[name][:, :0] for name in ("OBSERVATION_AT", "STATE_AT")}
            sockets = self._tables | unseen | {"VIEW_SIZE": 0} | self._rules("step", "legal")
            entry = with_globals(kernels.playout, advance=with_globals(kernels.advance, **sockets))
            self._scripts[None] = self._link(entry, [x.dtype for x in self._arguments[0][:4]])
        return self._scripts[None], (0, self.rows[0], *self._arguments[0])

    def renderer(self, row: int) -> Callable[[], np.ndarray | None] | None:
        """What renders a world as pixels, if the game has pictures of its own."""
        return None

    def shown(self, rows: np.ndarray) -> list[Shown | None] | None:
        """For each world, what an outside environment itself shows the agents that are to act."""
        return None

    def states(self, side: int) -> np.ndarray:
        """The global state as one side sees it: [world, number]."""
        return self.spec.state_from(side, self.own_states, self.observations)

    def state_dict(self) -> dict[str, np.ndarray]:
        return {
            "worlds": self.words[:, : -len(self.spec.sides)],
            "standings": self.standings,
            "seeds": self.seeds,
            "episodes": self.episodes,
            "over": self.over,
            "observations": self.observations,
            "states": self.own_states,
            "masks": self.masks,
            "actions": self.actions,
        }

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        for name, array in self.state_dict().items():
            array[...] = state[name]

    def _thread_arguments(self) -> tuple[Any, ...]:
        """The kernel's arguments, with scratch records that no other thread writes to."""
        spec = self.spec
        # Spare records keep two threads' scratch off one cache line.
        spare = len(spec.agents) + 32
        views = blank(view_type([agent.observation for agent in spec.agents])[0], spare)
        state_views = blank(view_type(spec.states)[0], spare)
        if self.layout.mask_width:
            mask_records = self.masks.view(np.dtype((np.record, mask_type(spec))))[..., 0]
        else:
            mask_records = blank(mask_type(spec), *self.masks.shape[:2])
        arrays = (
            *(self._floats, self.words),
            *(records.view(np.float32).reshape(spare, -1) for records in (views, state_views)),
            *(starting_world(self.game), payoff_weights(spec), spec.max_steps),
            *(self.seeds, self.episodes, self.over),
            *(self.actions, self.terms, self.observations, self.own_states, self.masks),
        )
        return self.worlds, views, state_views, mask_records, arrays

    def _link(self, entry: Rule, types: list[np.dtype]) -> Any:
        program = Program(with_globals(entry, **self._tables), self.game.replaced)
        return program.interpreted() if self._interpreted else program.compiled(types)

    def blame(self, error: BaseException, status: int) -> None:
        """If a guarded rule returned that status to compiled code, raises from the rule's line."""
        codes = [code for rules in (self._advance, *self._scripts.values()) for code in rules.codes]
        if failed := failed_line(codes, status):
            raise_at(error, *failed)

    @contextmanager
    def explaining(self) -> Iterator[None]:
        """Around what runs the rules. It leads from their failure to their line."""
        try:
            yield
        except KeyboardInterrupt as interrupt:
            tell_where_stuck(interrupt)
            raise
        except Exception as error:
            if self._interpreted or isinstance(error, GameError):
                raise
            raise raised_error(error, f"in a rule of {self.game.label}") from error

    def _run(self, restart: bool) -> None:
        moved = np.flatnonzero(self.over) if restart else slice(None)
        self._advance_all(restart)
        if self.spec.masked:
            self.require_legal_actions(moved)

    def _advance_all(self, restart: bool) -> None:
        def work(part: int, first: int, last: int) -> int:
            started = time.perf_counter()
            fault = self._advance(first, last, restart, *self._arguments[part])
            if part == 0 and not (restart or self._interpreted):
                self._step_seconds = (time.perf_counter() - started) * self.size / last
            return fault

        share = np.count_nonzero(self.over) / self.size if restart else 1.0
        with self.explaining():
            fault = max(in_parts(work, self.size, share * self._step_seconds))
        if fault != kernels.NO_FAULT:
            raise self.fault_in(fault)

    def fault_in(self, world: int) -> GameError:
        """What is wrong with a world that `kernels.advance` returned."""
        step, sides = int(self.steps[world]), len(self.spec.sides)
        if not DRAW <= self.winner[world] < sides:
            return GameError(
                f"At step {step}, world.winner is {self.winner[world]}. "
                f"It is DRAW or the index of a side, from 0 to {sides - 1}."
            )
        if not np.isfinite(self.standings[world]).all():
            return GameError(f"At step {step}, world.standing is {self.standings[world].tolist()}.")
        made = self.observations[world], self.terms[world], self.own_states[world]
        return not_finite_error(self.spec, *made, step)

    def require_legal_actions(self, rows: np.ndarray | slice) -> None:
        stuck = self.layout.stuck(self.masks[rows]) & self.acts[rows] & ~self.over[rows, None]
        if stuck.any():
            world, agent = np.argwhere(stuck)[0]
            raise GameError(
                f"{self.spec.agents[agent].name} must act at step {self.steps[rows][world]}, "
                "but its mask leaves no legal action."
            )
