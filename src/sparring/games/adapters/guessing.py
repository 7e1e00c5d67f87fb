"""What random play shows of an outside game: its sides, and whether one of them wins.

Episodes are played as twins, with one seed and different actions. Luck and the order of turns are
then the same for both, so what differs between them is what the players did.
"""

import logging
import re
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from sparring.engine.batch import world_seeds
from sparring.engine.contract import Game
from sparring.spec.game import MAX_SIDES

STEPS, EPISODES, SECONDS = 3000, 600, 30.0
"""Random play stops at whichever of these comes first."""
LONGER, LONGER_SECONDS = 10, 10.0
"""A second look at a contest has so many times the steps, and so much time."""
DEVIATIONS = 4.0
"""A correlation counts if it is this many standard errors from zero."""
REVERSALS = 5
"""So many twins in which one side gained and the other lost are no accident."""
SHAPING = 0.1
"""In a contest, rewards on the way may lift both sides' returns by this share of their range."""
TOGETHER, FEW_PAIRS = 0.7, 20
"""Agents whose rewards correlate more than the first are paid together. With fewer pairs of
episodes than the second, that is measured over steps."""

_log = logging.getLogger("sparring")

Camps = Sequence[Sequence[int]]


class Trial(NamedTuple):
    gaps: np.ndarray
    """[step, agent]: how the twins' rewards differed, where the same agents acted in both."""
    returns: np.ndarray
    """[pair, twin, agent]. If no pair ended, the one that was cut off."""
    finals: np.ndarray
    """The same, of the last step alone."""
    pays_on_the_way: bool


def random_play(game: Game, deviations: bool = False, longer: bool = False) -> Trial:
    """With `deviations`, only one agent plays otherwise in the second twin: each pair's next."""
    seeds, rng = world_seeds(EPISODES // 2, 0), np.random.default_rng(0)
    most, seconds = (LONGER * STEPS, LONGER_SECONDS) if longer else (STEPS, SECONDS)
    batch, deadline = game.batch(seeds[[0, 0]]), time.monotonic() + seconds
    gaps, returns, steps, pays_on_the_way = list[np.ndarray](), list[np.ndarray](), 0, False
    finals, agents = list[np.ndarray](), np.arange(len(game.spec.agents))
    for pair, seed in enumerate(seeds):
        if pair:
            batch.reseed(np.array([seed, seed]))
        earned, final = np.zeros((2, *batch.terms.shape[:2]))
        while not batch.over.all() and batch.steps.max() < STEPS and time.monotonic() < deadline:
            playing, in_step = ~batch.over, (batch.acts[0] == batch.acts[1]).all()
            batch.actions[playing] = batch.layout.random_actions(
                slice(None), batch.masks[playing], rng
            )
            if deviations and playing.all():
                can_copy = (batch.masks[0] == batch.masks[1]).all(1)
                copies = can_copy & (agents != pair % len(agents))
                batch.actions[1, copies] = batch.actions[0, copies]
            batch.step()
            rewards = batch.terms[:, :, 0] * playing[:, None]
            final[playing] = rewards[playing]
            earned, steps = earned + rewards, steps + int(playing.sum())
            gaps += [rewards[0] - rewards[1]] * bool(in_step and playing.all())
            pays_on_the_way |= bool(rewards[~batch.over].any())
        if batch.over.all() or not returns:
            returns.append(earned)
            finals.append(final)
        if steps >= most or not batch.over.all():
            break
    by_step = np.reshape(gaps, (-1, len(game.spec.agents)))
    return Trial(by_step, np.array(returns), np.array(finals), pays_on_the_way)


def guess_sides(
    trial: Trial, names: Sequence[str], in_turns: bool, deviations: Callable[[], Trial]
) -> tuple[dict[str, list[str]], bool]:
    """The sides, and whether they may be at odds. Otherwise they only have nothing in common.

    Agents share a side only if they are paid together, or are one of two opposed camps.
    """
    moves = (np.ptp(trial.returns, axis=(0, 1)) > 1e-9) | trial.gaps.any(0)
    side_of, at_odds = np.zeros(len(names), int), True
    if moves.sum() > 1:
        side_of, at_odds = _sides_by_rewards(trial, moves, in_turns, deviations)
    elif len(names) == 2 and in_turns and not moves.any():
        side_of[1] = 1

    if len(names) > 1 and not moves.all():
        silent = [name for name, moved in zip(names, moves, strict=True) if not moved]
        _log.warning(
            "Under random play the rewards of %s never changed, so check their sides.",
            ", ".join(silent),
        )
        are_alone = len(set(side_of[moves])) == moves.sum() > 2
        for index in np.flatnonzero(~moves).tolist() if moves.sum() > 1 else ():
            kin = moves & [_stem(name) == _stem(names[index]) for name in names]
            joined = side_of[(kin if kin.any() else moves).argmax()]
            side_of[index] = side_of.max() + 1 if are_alone else joined
    camps = [
        [n for n, own in zip(names, side_of, strict=True) if own == side]
        for side in dict.fromkeys(side_of)
    ]
    if len(camps) > MAX_SIDES:
        _log.warning(
            "Each of %d agents has rewards of its own, and a game has at most %d sides. Each "
            "learns from its own reward, but they are judged as one, by their mean payoff.",
            *(len(names), MAX_SIDES),
        )
        return {"everyone": list(names)}, False
    return dict(zip(_side_names(camps) if camps[1:] else ["team"], camps, strict=True)), at_odds


def _sides_by_rewards(
    trial: Trial, moves: np.ndarray, in_turns: bool, deviations: Callable[[], Trial]
) -> tuple[np.ndarray, bool]:
    """A number for the side of each agent whose reward `moves`, and whether they are at odds."""
    # Changes from step to step, since the levels of dense rewards drift together.
    by_step, by_game = np.diff(trial.gaps, axis=0), np.diff(trial.returns, axis=1)[:, 0]
    alike = np.unique(trial.returns.reshape(-1, len(moves)), axis=1, return_inverse=True)[1]
    if (second := _contestants(trial, moves, in_turns)).any():
        return second.astype(int), True
    for evidence in (by_step, by_game):
        if (second := _opposed(evidence)).any():
            return second.astype(int), True
    if len(set(alike[moves])) == 1:
        return alike, False
    if _are_rivals(by_game) or _gains_at_a_cost_to_others(deviations()):
        return alike, True
    evidence = by_game if len(by_game) >= FEW_PAIRS or not by_step.any() else by_step
    varies, together = evidence.any(0), alike[:, None] == alike
    together[np.ix_(varies, varies)] |= _correlations(evidence[:, varies]) > TOGETHER
    return scipy.sparse.csgraph.connected_components(together)[1], False


def is_contest(trial: Trial, camps: Camps, longer: Callable[[], Trial]) -> bool:
    """Where the returns do not cancel, an outcome that is good for all may only have been rare."""
    if not has_winners(trial, camps):
        return False
    if len(trial.returns) == EPISODES // 2 or _cancel(trial, camps, True):
        return True
    more = longer()
    return len(more.returns) <= len(trial.returns) or has_winners(more, camps)


def has_winners(trial: Trial, camps: Camps) -> bool:
    """Whether the sides are in a contest: no outcome is better than another for all of them.

    That holds where their returns cancel or have a constant sum, and where a win pays 1 or 3, a
    loss nothing, and a draw no more than a win.
    """
    if len(camps) < 2:
        return False
    means = _by_camp(trial, camps).reshape(-1, len(camps))
    reach = np.ptp(means, axis=0)
    if _cancel(trial, camps) or (reach.all() and len(means) > 2 and _cancel(trial, camps, True)):
        return True
    if len(camps) > 2:
        all_gain = ((means[:, None] - means) / reach.clip(1e-300)).min(2).max()
        at_odds = _are_rivals(np.diff(_by_camp(trial, camps), axis=1)[:, 0])
        return bool(at_odds and all_gain <= (SHAPING if trial.pays_on_the_way else 1e-4))
    lead = means[:, 0] - means[:, 1]
    if not (reach.all() and lead.min() < 0 < lead.max()):
        return False
    both_gain = ((means[:, None] - means) / reach).min(2).max()
    if not trial.pays_on_the_way:
        return bool(both_gain <= 1e-4)
    is_slight = both_gain <= SHAPING or _is_settled_at_the_end(trial, camps)
    return bool(is_slight and _reversals(trial, camps) >= REVERSALS)


def _is_settled_at_the_end(trial: Trial, camps: Camps) -> bool:
    """Whether the last step pays as a contest does, and its winner always has the higher return."""
    ends = _by_camp(trial._replace(returns=trial.finals), camps).reshape(-1, 2)
    lead, reach = ends @ [1, -1], np.ptp(ends, axis=0)
    if not (reach.all() and lead.min() < 0 < lead.max()):
        return False
    won = abs(lead) > SHAPING * reach.max()
    agrees = (lead * (_by_camp(trial, camps).reshape(-1, 2) @ [1, -1]))[won] > 0
    return bool(agrees.all() and ((ends[:, None] - ends) / reach).min(2).max() <= SHAPING)


def _gains_at_a_cost_to_others(deviations: Trial) -> bool:
    """Whether some agent's own deviations clearly move its return against another's.

    A dilemma shows only so: where all play differently, their returns rise and fall together.
    """
    changes = np.diff(deviations.returns, axis=1)[:, 0]
    signs = np.sign(changes) * (abs(changes) > 1e-6 * abs(deviations.returns).max())
    agents = signs.shape[1]
    together = [signs[i::agents, i, None] * signs[i::agents] for i in range(agents)]
    return any((own.sum(0) < -DEVIATIONS * np.sqrt(abs(own).sum(0))).any() for own in together)


def _by_camp(trial: Trial, camps: Camps) -> np.ndarray:
    """[pair, twin, camp]: the mean return of each camp's agents."""
    return np.stack([trial.returns[..., list(camp)].mean(2) for camp in camps], 2)


def _cancel(trial: Trial, camps: Camps, but_for_a_constant: bool = False) -> bool:
    """Whether the camps' returns add up to nothing in every episode, as sums or as means."""
    means = _by_camp(trial, camps).reshape(-1, len(camps))
    means = means - means[0] * but_for_a_constant
    sums = means * [len(camp) for camp in camps]
    return any((abs(both.sum(1)) <= 1e-4 * abs(both).max()).all() for both in (sums, means))


def _reversals(trial: Trial, camps: Camps) -> int:
    """In how many pairs one camp earned more with the second twin, and the other less."""
    return int((np.diff(_by_camp(trial, camps), axis=1).prod(2) < 0).sum())


def _contestants(trial: Trial, moves: np.ndarray, in_turns: bool) -> np.ndarray:
    """Marks one of two camps that are each paid as one and are in a contest, or else none.

    A correlation misses these where most games are drawn, or few were played.
    """
    kinds = np.unique(trial.returns.reshape(-1, len(moves)), axis=1, return_inverse=True)[1]
    camps = [np.flatnonzero(moves & (kinds == kind)).tolist() for kind in np.unique(kinds[moves])]
    found = (
        len(camps) == 2
        and has_winners(trial, camps)
        and (in_turns or _cancel(trial, camps) or _reversals(trial, camps) > 0)
    )
    return np.isin(np.arange(len(moves)), camps[-1] if found else [])


def _opposed(samples: np.ndarray) -> np.ndarray:
    """Marks one of two camps of columns that clearly move against each other, or else none.

    Those who move against each other about as much inside a camp are no camp.
    """
    marked, varies = np.zeros(samples.shape[1], bool), samples.any(0)
    if varies.sum() < 2:
        return marked
    together = _correlations(samples[:, varies])
    apart = np.linalg.eigh(together)[1][:, -1] > 0
    is_across = apart[:, None] != apart
    if not is_across.any():
        return marked
    across, inside = together[is_across].mean(), together[np.triu(~is_across, 1)]
    clear = -min(DEVIATIONS / np.sqrt(len(samples)), 0.999 if len(samples) > 3 else 2)
    is_divided = inside.size and (
        inside.mean() < across / 2 or inside.min() < min(across / 2, clear)
    )
    marked[varies] = apart & bool(across < clear and not is_divided)
    return marked


def _are_rivals(samples: np.ndarray) -> bool:
    """Whether three or more columns clearly move against each other, on average."""
    if (varies := samples.any(0)).sum() < 3:
        return False
    pairs = _correlations(samples[:, varies])[np.triu_indices(varies.sum(), 1)]
    return bool(pairs.mean() < -DEVIATIONS / np.sqrt(len(samples) * len(pairs)))


def _correlations(differences: np.ndarray) -> np.ndarray:
    """Of columns whose true mean is zero."""
    units = differences / np.linalg.norm(differences, axis=0)
    return units.T @ units


def _stem(name: str) -> str:
    return re.sub(r"[\W_]*\d+$", "", name)


def _side_names(camps: Sequence[Sequence[str]]) -> list[str]:
    stems = [{_stem(name) for name in camp} for camp in camps]
    if all(len(own) == 1 for own in stems) and len(set.union(*stems)) == len(camps):
        names = [min(own) for own in stems]
    else:
        names = [camp[0] if len(camp) == 1 else "" for camp in camps]
    if all(name.isidentifier() for name in names):
        return names
    return ["first", "second"] if len(camps) == 2 else [f"side_{i}" for i in range(len(camps))]
