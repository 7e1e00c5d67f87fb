"""Failures that show in how a side plays and what it is paid for."""

import math
from typing import Any

import numpy as np

from sparring.diagnosis.findings import Found
from sparring.diagnosis.history import History, mean, rounded

FALLEN = 0.25
"""A metric has fallen when it is below this share of its peak."""
SHAKING = 0.15
DOMINANT = 0.9
RAISED = 3.0
"""A term of the payoff may dominate, unless its weight is this many times its usual share."""
RISE = 0.5
"""In deviations of an episode's return."""
WINNING = 0.8


def idle(run: History) -> Found | None:
    about = {
        "contacts": "steps with a payoff",
        "decided": "games with a winner",
        "movement": "movement",
    }
    late, peak = ({name: figure(name) for name in about} for figure in (run.lately, run.peak))
    fallen = [name for name in about if late[name] < FALLEN * peak[name]]
    if len(fallen) < 2 or run.now.progress < 0.2:
        return None
    changes = [f"{about[name]} from {peak[name]:.2g} to {late[name]:.2g}" for name in fallen]
    return Found(
        "It has stopped engaging",
        f"These have fallen: {'; '.join(changes)}.",
        "The rewards make it safer to keep away than to try, and its opponents do the same.",
        "Reward progress, as the game's own weights do, and let it meet older opponents.",
        run.usual_weights() | _older_opponents(run),
    )


def jitter(run: History) -> Found | None:
    """Only where the actions are a function of the observation. PPO's are noisy by design."""
    shaking, smoothness = run.lately("shaking"), run.setting("smoothness")
    if math.isnan(smoothness) or not shaking > SHAKING:
        return None
    return Found(
        "It shakes",
        f"{shaking:.0%} of its actions swing over half their range and straight back. Of the way "
        f"that it covers in two steps, {run.lately('displacement'):.0%} is displacement.",
        "Nothing charges the actor for changing its action, so it pushes flat out, to and fro.",
        "Penalise changes of action. For noisy sensors, try learner.observation_filter=0.5 too.",
        run.for_learner(smoothness=max(rounded(4 * smoothness), 1.0)),
    )


def false_progress(run: History) -> Found | None:
    if len(run.spec.sides) == 1:
        return None
    evidence = _flat_tests(run) or _cycles(run)
    if not evidence:
        return None
    settings = _older_opponents(run)
    if settings and run.setting("magnet") == 0:
        settings |= run.for_learner(magnet=0.3)
    return Found(
        "Its progress is not real",
        evidence,
        "It learns to beat only the opponents that it meets, or a reward that does not win games.",
        ("Train against a pool of opponents" if settings else "Check the shaping terms")
        + ", and use the judge's best snapshot, not the last.",
        settings,
    )


def _flat_tests(run: History) -> str:
    """The return has risen since the first test games, and they have not improved."""
    tested = [i for i, line in enumerate(run.lines) if line.get("test") and i >= run.changed]
    if len(tested) < 8:
        return ""
    first, late = tested[0], tested[-len(tested) // 4 :]
    returns = run.series("return")
    before, after = mean(returns[run.changed : first + 1][-3:], 1), run.lately("return")
    deviation = math.hypot(*run.lines[first].get("term_deviations", {"": math.nan}).values())

    gain, payoff = after - before, run.series("payoff")
    is_shaping = run.lately("payoff") - mean(payoff[run.changed : first + 1][-3:], 1) <= 0

    def results(lines: list[int], key: str) -> np.ndarray:
        met = [one for i in lines for one in run.lines[i]["test"].values()]
        return np.array([one[key] for one in met if one.get(key) is not None], float)

    has_winners = all(results(lines, "score").size for lines in ([first], late))
    # A gain in payoff over a whole pool is real, though a script may give nothing. So is one in a
    # game without winners, where the sides may gain together.
    if not (is_shaping or (has_winners and _older_opponents(run))):
        return ""
    best_by = (run.verdict or {}).get("best_by", run.spec.best_by)
    measure = "score" if has_winners and best_by != "payoff" else "payoff"
    then, now = (results(lines, measure).mean() for lines in ([first], late))
    if not gain > RISE * deviation or (has_winners and results(late, "score").mean() >= WINNING):
        return ""
    intervals = results([first], "interval" if measure == "score" else "payoff_interval")
    if intervals.ndim < 2 or now - then > np.diff(intervals).mean() / 2:
        return ""
    return (
        f"Its return rose from {before:.3g} to {after:.3g}, while its mean {measure} in test games "
        f"went from {then:.3g} to {now:.3g}."
    )


def _cycles(run: History) -> str:
    """They are to be expected in a pool, and a failure where a side meets only the latest."""
    rings = (run.verdict or {}).get("cycles") if run.config.league.name == "latest" else None
    for ring in rings or ():
        if ring[0]["side"] == run.side:
            names = " beats ".join(one["name"] for one in [*ring, ring[0]])
            return f"The judge found a cycle among its snapshots: {names}."
    return ""


def _older_opponents(run: History) -> dict[str, Any]:
    is_narrow = len(run.spec.sides) > 1 and run.config.league.name in ("latest", "fixed")
    return {"league.name": "pfsp"} if is_narrow else {}


def dominant_term(run: History) -> Found | None:
    terms = {term.name: term for term in run.spec.terms}
    variances = {name: run.lately("term_deviations", name) ** 2 for name in terms}
    paid = {name: variance for name, variance in variances.items() if variance > 0}
    if len(paid) < 2 or run.now.progress < 0.3:
        return None
    name = max(paid, key=paid.__getitem__)
    rest = sum(variance for other, variance in paid.items() if other != name)
    share, weights = paid[name] / (paid[name] + rest), {n: run.weight(n) for n in paid}
    raised = {n: abs(weights[n] / terms[n].weight) for n in paid if terms[n].weight}
    others = [factor for other, factor in raised.items() if other != name]
    is_raised = raised.get(name, math.inf) > RAISED * max([1.0, *others])
    if share < DOMINANT or not (terms[name].shaping or is_raised):
        return None
    return Found(
        f"The term {name} drives everything",
        f"It makes {share:.1%} of the variance of the terms of an episode's return.",
        "Its weight is so high that the other terms are lost in its noise.",
        "Lower its weight until it varies as much as the rest, and resume.",
        {f"reward.{name}": rounded(weights[name] * math.sqrt(rest / paid[name]))},
    )
