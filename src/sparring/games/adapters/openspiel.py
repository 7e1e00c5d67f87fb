"""OpenSpiel's games, as `openspiel:NAME(OPTIONS)`, directly on `pyspiel`."""

from dataclasses import dataclass
from importlib.util import find_spec
from typing import Any

import numpy as np

from sparring.engine.batch import Batch
from sparring.engine.contract import Cost
from sparring.engine.outside.copies import Copies
from sparring.engine.outside.game import OutsideGame, elsewhere
from sparring.engine.records import DRAW
from sparring.engine.tables import starting_world
from sparring.spec.errors import UserError, unknown
from sparring.spec.game import Agent, Discrete, Field, Side, Term

PREFIX = "openspiel:"
NUMBERS, STEP_NUMBERS = 4e9, 400
"""The default budget in numbers shown, and how many of those a step costs besides."""
_MULTIPLIER, _INCREMENT = 6364136223846793005, 1442695040888963407
"""Of Knuth's 64-bit generator, which costs nothing to seed."""


@dataclass(frozen=True, eq=False, kw_only=True)
class OpenSpielGame(OutsideGame):
    worlds_at_once = 2048
    steps_at_once = 8
    is_quick = True

    original: Any
    """The `pyspiel.Game`."""

    @property
    def kinds(self) -> tuple[str, ...]:
        return ()

    @property
    def label(self) -> str:
        return str(self.original.get_type().short_name)

    @property
    def cost(self) -> Cost:
        return Cost(1, self.defaults["run"]["steps"] // 100, in_bulk=False)

    def batch(self, seeds: np.ndarray, *, interpreted: bool = False) -> Batch:
        return _OpenSpielBatch(self, seeds)


def openspiel_game(name: str) -> OpenSpielGame:
    original = _load(name.removeprefix(PREFIX))
    kind, count, actions = (
        original.get_type(),
        original.num_players(),
        original.num_distinct_actions(),
    )
    if not (kind.provides_information_state_tensor or kind.provides_observation_tensor):
        raise UserError(f"{name} gives no tensor for a network to read.")
    if kind.dynamics == kind.Dynamics.MEAN_FIELD:
        raise UserError(f"{name} is a mean-field game, which Sparring does not play.")
    size = getattr(original, f"{tensor_of(original)}_size")()
    body = [Field("observation", size)], [Discrete("action", actions)]
    agents = [Agent(f"player_{index}", *body) for index in range(count)]
    is_team = count == 1 or kind.utility == kind.Utility.IDENTICAL
    steps = max(int(round(NUMBERS / (size + actions + STEP_NUMBERS), -5)), 100_000)
    return OpenSpielGame(
        about=f"OpenSpiel's {kind.long_name}.",
        original=original,
        copies=Copies(),
        sides=[Side("team", agents)] if is_team else [Side(one.name, [one]) for one in agents],
        terms=[Term("reward", 1.0, "The game's own reward.")],
        max_steps=original.max_game_length(),
        turn_based=kind.dynamics == kind.Dynamics.SEQUENTIAL,
        legal=elsewhere,
        best_by="payoff" if is_team or kind.utility == kind.Utility.GENERAL_SUM else "auto",
        defaults={"run": {"steps": steps, "worlds": 512 if steps > 2_000_000 else 128}},
    )


def _load(text: str) -> Any:
    if not find_spec("pyspiel"):
        raise UserError('This game needs OpenSpiel: pip install "sparring[exact]".')
    import pyspiel

    if (short := text.partition("(")[0].strip()) not in pyspiel.registered_names():
        raise unknown(short, "a game of OpenSpiel", pyspiel.registered_names())
    try:
        return pyspiel.load_game(text.replace(" ", ""))
    except pyspiel.SpielError as error:
        raise UserError(f"OpenSpiel cannot make {text}: {error}") from None


def tensor_of(original: Any) -> str:
    """What players see: their information state or, where nothing is hidden, just the position."""
    kind = original.get_type()
    is_open = kind.information == kind.Information.PERFECT_INFORMATION
    if kind.provides_information_state_tensor and not (
        is_open and kind.provides_observation_tensor
    ):
        return "information_state_tensor"
    return "observation_tensor"


def movers(state: Any) -> list[int]:
    """Who is to act."""
    if state.is_simultaneous_node():
        return [player for player in range(state.num_players()) if state.legal_actions(player)]
    return [] if state.is_terminal() else [state.current_player()]


class _OpenSpielBatch(Batch):
    """Only those who are to act are shown the game. The others keep what they last saw."""

    game: OpenSpielGame

    def _connect(self) -> None:
        self._start, self._tensor = starting_world(self.game), tensor_of(self.game.original)
        self._states: list[Any] = [None] * self.size
        self._dice, self._paid = [0] * self.size, np.zeros(self.acts.shape)

    def load_state_dict(self, state: dict[str, np.ndarray]) -> None:
        """No state is where the stored worlds were, so the next step truncates their episodes."""
        super().load_state_dict(state)
        self._states = [None] * self.size

    def _advance_all(self, restart: bool) -> None:
        rows = np.flatnonzero(self.over == restart)
        self.terms[rows] = 0
        if restart:
            self._begin(rows)
        else:
            is_lost = np.array([self._states[row] is None for row in rows.tolist()], bool)
            self.truncated[rows[is_lost]] = self.over[rows[is_lost]] = True
            self._move(rows := rows[~is_lost])
        for row in rows.tolist():
            while self._states[row].is_chance_node():
                self._roll(row)
        self._show(rows)
        if not restart and len(rows):
            self._pay(rows)
        self.truncated[rows] = (self.steps[rows] >= self.spec.max_steps) & ~self.terminated[rows]
        self.over[rows] = self.terminated[rows] | self.truncated[rows]

    def _begin(self, rows: np.ndarray) -> None:
        self.words[rows], self.observations[rows], self._paid[rows] = self._start, 0, 0
        keys = self.seeds[rows].view(np.uint64) + self.episodes[rows].view(np.uint64) * _MULTIPLIER
        for _ in range(2):
            keys = (keys ^ keys >> 31) * _MULTIPLIER
        for row, key in zip(rows.tolist(), keys.tolist(), strict=True):
            self._states[row], self._dice[row] = self.game.original.new_initial_state(), key
        self.episodes[rows] += 1

    def _move(self, rows: np.ndarray) -> None:
        self.steps[rows] += 1
        self.clock[rows] += 1
        chosen = self.actions[rows, :, 0].astype(int) * self.acts[rows]
        for row, actions in zip(rows.tolist(), chosen.tolist(), strict=True):
            if self.spec.turn_based or not self._states[row].is_simultaneous_node():
                self._states[row].apply_action(sum(actions))
            else:
                self._states[row].apply_actions(actions)

    def _roll(self, row: int) -> None:
        self._dice[row] = dice = (self._dice[row] * _MULTIPLIER + _INCREMENT) % 2**64
        left, state = dice / 2**64, self._states[row]
        for outcome, chance in state.chance_outcomes():  # noqa: B007
            if (left := left - chance) < 0:
                break
        state.apply_action(outcome)

    def _show(self, rows: np.ndarray) -> None:
        agents, width = self.masks.shape[1:]
        places, seen, legal = list[int](), list[float](), list[int]()
        for row in rows.tolist():
            state = self._states[row]
            player = state.current_player()
            for mover in [player] if player >= 0 else movers(state):
                places.append(place := row * agents + mover)
                seen += getattr(state, self._tensor)(mover)
                legal += [place * width + action for action in state.legal_actions(mover)]
        worlds, own = np.divmod(np.array(places, int), agents)
        self.acts[rows], self.acts[worlds, own], self.masks[worlds, own] = False, True, False
        self.masks.put(legal, True)
        shape = len(places), self.spec.observation_width
        self.observations[worlds, own] = np.fromiter(seen, np.float32, len(seen)).reshape(shape)
        self.terminated[rows] = ~self.acts[rows].any(1)

    def _pay(self, rows: np.ndarray) -> None:
        returns = np.array([self._states[row].returns() for row in rows.tolist()])
        self.terms[rows, :, 0], self._paid[rows] = returns - self._paid[rows], returns
        self.payoffs[rows] = returns if len(self.spec.sides) > 1 else returns.mean(1, keepdims=True)
        if self.game.may_have_winners:
            ended = rows[self.terminated[rows]]
            self.standings[ended] = final = self.payoffs[ended]
            is_sole = (final == final.max(1, keepdims=True)).sum(1) == 1
            self.winner[ended] = np.where(is_sole, final.argmax(1), DRAW)
