"""Failures that show in what a run comes to: nothing was paid, or nothing was gained."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from sparring.diagnosis.findings import Found
from sparring.diagnosis.history import History, known

ERRORS = 3.0
"""A gain in training is real beyond this many standard errors."""
CENSORING = 0.25
"""Short episodes end first. That shifts their mean by up to this, in deviations."""
UNBEATABLE = 0.02
"""An exact weakness below this share of the largest reward leaves nothing to learn."""
ROUNDING = 1e-5
LONG_WAIT = 100
"""Steps of each world. Until then, a game that has not ended yet may pay at its end."""

Player = Mapping[str, Any]


def no_reward(run: History) -> Found | None:
    largest = known(run.series("largest_reward"))
    unweighted = not any(map(run.weight, run.config.reward))
    if not len(largest) or (largest[-1] if unweighted else largest.any()):
        return None
    # The largest reward is of the watched worlds and the living. Returns are of all.
    if not unweighted and any(known(run.series(key)).any() for key in ("return", "payoff")):
        return None
    episodes = known(run.series("episodes")).sum()
    each_world = run.now.steps / run.config.run.worlds
    is_late = run.now.progress >= 0.25 and (episodes or each_world >= LONG_WAIT)
    if not (unweighted or is_late or episodes >= 100):
        return None
    return Found(
        "Its rewards are all zero",
        f"Up to step {run.now.steps:,}, no step has paid it anything."
        if not largest.any()
        else "Every reward weight is now zero.",
        "Every reward weight is zero."
        if unweighted
        else "The game never pays, or pays only for something that exploration has not reached.",
        "Give the terms weights."
        if unweighted
        else "Check that the rules set a reward. If it is rare, add a shaping term for progress.",
        run.usual_weights(),
    )


def no_progress(run: History) -> Found | None:
    """Against opponents that learn too, only where something shows that better play exists."""
    if not is_stalled(run):
        return None
    is_frozen = not (run.series("learner", "updates")[-1] and _has_moved(run))
    evidence = _payoffs(run) if run.has_fixed_opponents else _room(run)
    if not (evidence or is_frozen):
        return None
    title = "It ends no better than it began"
    if is_frozen:
        advice = "Give it a larger budget, and a learning rate above 0."
        evidence = evidence or "The judge finds no snapshot ahead of the first."
        return Found(title, evidence, "Its weights were never changed.", advice, {})
    return Found(
        title,
        evidence,
        "The budget is too small, the observation lacks what matters, or exploration never meets a "
        "better reward. If its first policy was already the best, all is well.",
        "Check that the observation shows what the reward depends on, and train for longer.",
        {},
    )


def is_stalled(run: History) -> bool:
    """No metric shows a gain, and none shows that the start could not be bettered."""
    players = _judged(run)
    if no_reward(run) or _has_nothing_to_gain(run) or _improved_for_the_judge(run, players):
        return False
    if not run.has_fixed_opponents:
        return bool(players)
    gain, noise = gain_in_training(run)
    is_late = bool(players) or run.now.progress >= 0.75
    return is_late and (gain <= noise or (math.isnan(gain) and bool(players)))


def _has_moved(run: History) -> bool:
    rates = known(run.series("learner", "learning_rate"))
    return not len(rates) or bool(rates.any())


def _judged(run: History) -> list[Player]:
    """The side's players in the verdict, if those include its first snapshot and a later one."""
    players = (run.verdict or {}).get("sides", {}).get(run.side, {}).get("players", [])
    steps = {one.get("step") for one in players} - {None}
    return players if 0 in steps and len(steps) > 1 else []


def _first(players: Sequence[Player]) -> Player:
    return next(one for one in players if one.get("step") == 0)


def _improved_for_the_judge(run: History, players: Sequence[Player]) -> bool:
    """The last snapshot or the best player is ahead of the first, or that one is unbeatable."""
    if not players or run.verdict is None:
        return False
    first, entry = _first(players), run.verdict["sides"][run.side]
    names = {entry[which]["name"] for which in ("best", "last") if entry.get(which)}
    later = [one for one in players if one["name"] in names]
    if "weakness" in first:
        least = UNBEATABLE * known(run.series("largest_reward")).max(initial=0)
        gains = [first["weakness"] - one.get("weakness", math.inf) for one in later]
        if first["weakness"] <= least or max(gains, default=0) > least:
            return True
    return any(_is_ahead(one, first) for one in later)


def _is_ahead(one: Player, other: Player) -> bool:
    for key in ("payoff", "rating"):
        intervals = [player.get(f"{key}_interval") for player in (one, other)]
        if all(intervals):
            noise = math.hypot(*(high - low for low, high in filter(None, intervals))) / 2
            if one[key] - other[key] > noise + ROUNDING * abs(other[key]):
                return True
    return False


def _room(run: History) -> str:
    """What shows that the first snapshot can be bettered, if anything does."""
    players = _judged(run)
    if "weakness" in (first := _first(players)):
        return (
            f"A best response gains {first['weakness']:.3g} against its first snapshot, and no "
            "less against its best."
        )
    for one in players:
        if one["kind"] == "script" and one["name"] != "random" and _is_ahead(one, first):
            return f"{one['name']} does better than its first snapshot, so there is room to gain."
    return ""


def _has_nothing_to_gain(run: History) -> bool:
    """Its agents' rewards cancel, or from the start each step has paid the largest reward."""
    returns, largest = known(run.series("return")), known(run.series("largest_reward"))
    if not (len(returns) and largest.any()):
        return False
    rounding, lengths = ROUNDING * largest.max(), known(run.series("episode_steps"))
    is_team = len(run.spec.sides[run.spec.side_names.index(run.side)].agents) > 1
    ceiling = largest.max() * lengths.max(initial=0)
    return bool(
        (is_team and (abs(returns) <= rounding).all())
        or (abs(returns - ceiling) <= rounding * lengths.max(initial=0)).all()
    )


def _beginning(run: History) -> slice:
    """The first lines, up to where episodes of any length have had time to end."""
    lengths = np.fmax.accumulate(run.series("weighted_episode_steps"))
    played = np.array(run.steps) / run.config.run.worlds
    enough = played >= lengths * (2 if _lengths_vary(run) else 1)
    return slice(int(enough.argmax()) + 1 if enough.any() else len(played))


def _lengths_vary(run: History) -> bool:
    """Otherwise the two means of the episodes' lengths agree, in every line."""
    lengths = known(np.r_[run.series("weighted_episode_steps"), run.series("episode_steps")])
    return bool(len(lengths) and np.ptp(lengths) > ROUNDING)


def _pooled(run: History, lines: slice) -> tuple[float, float, float]:
    """The mean payoff, its deviation from one episode to the next, and the episodes."""
    games, payoffs = run.series("episodes")[lines], run.series("payoff")[lines]
    if not (kept := (games > 0) & ~np.isnan(payoffs)).any():
        return math.nan, math.nan, math.nan
    variance = np.zeros(len(games))
    for term in run.spec.terms:
        if not term.shaping and (weight := run.weight(term.name)):
            deviations = run.series("term_deviations", term.name)[lines] * term.weight / weight
            variance += np.nan_to_num(deviations) ** 2
    mean = np.average(payoffs[kept], weights=games[kept])
    spread = np.average((variance + (payoffs - mean) ** 2)[kept], weights=games[kept])
    return float(mean), math.sqrt(spread), float(games[kept].sum())


def gain_in_training(run: History) -> tuple[float, float]:
    """The payoff's rise from the beginning to lately, and how much of that may be noise."""
    if (beginning := _beginning(run)).stop > run.late.start:
        return math.nan, math.nan
    (before, first_spread, first), (after, spread, games) = (
        _pooled(run, lines) for lines in (beginning, run.late)
    )
    noise = ERRORS * math.sqrt(first_spread**2 / first + spread**2 / games)
    bias = CENSORING * first_spread * (_lengths_vary(run) and bool(_judged(run)))
    return after - before, max(noise, bias, ROUNDING * abs(before))


def _payoffs(run: History) -> str:
    if math.isnan(gain_in_training(run)[0]):
        return "The judge finds neither its best player nor its last ahead of its first snapshot."
    before, after = (_pooled(run, lines)[0] for lines in (_beginning(run), run.late))
    return f"Its payoff in training was {before:.3g} at the start, and is {after:.3g} lately."
