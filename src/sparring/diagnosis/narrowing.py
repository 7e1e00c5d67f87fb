"""Policies that became sure too soon. That is a failure only where something shows it."""

import math
from collections.abc import Iterator

import numpy as np

from sparring.diagnosis.findings import Found
from sparring.diagnosis.history import History, known, mean, rounded
from sparring.diagnosis.outcome import gain_in_training
from sparring.spec.layout import Slot, layout_of

EARLY, ONE_ACTION = 0.5, 0.9
COLLAPSED, SURE, NARROWED = 0.25, 0.15, 0.05
"""The shares that are left of a choice's first entropy, and of a number's first deviation."""
RELAPSE, BEATEN, EXPLOITED = 0.05, 0.35, 0.25
"""In score: a fall from the peak, the result against a script, and the audit's gain."""
TESTS_IN_A_PEAK = 3


def entropy_collapse(run: History) -> Found | None:
    collapsed = []
    for slot, entropy, start in _entropies(run):
        now = mean(entropy[run.late])
        if slot.discrete:  # To be sure of a different choice in each situation is no collapse.
            narrow = run.series("commonest", slot.name) > ONE_ACTION
            is_low = now < COLLAPSED * start and run.lately("commonest", slot.name) > ONE_ACTION
        else:
            narrow = entropy - start < slot.size * math.log(NARROWED)
            is_low = now - start < slot.size * math.log(NARROWED)
        if is_low and run.progress[first := narrow.argmax()] < EARLY:
            collapsed.append(
                f"By step {run.steps[first]:,}, {slot.name} was nearly always the same. "
                f"Its entropy has fallen from {start:.2g} to {now:.2g}."
            )
    if not collapsed or _has_paid(run):
        return None
    return Found(
        "It settled on one action early",
        " ".join([*collapsed, "Nothing shows that this pays more than its first policy did."]),
        "The first action that paid crowded out the others before they were tried.",
        "Raise the weight of the entropy, and lower the rate.",
        run.for_learner(
            entropy=max(rounded(3 * run.setting("entropy")), 0.1),
            learning_rate=run.rate_of_at_most(3e-3),
        ),
    )


def _has_paid(run: History) -> bool:
    """The first games in training are those of random play on all sides."""
    if run.has_fixed_opponents:
        gain, noise = gain_in_training(run)
        return gain > noise
    tests = [line["test"]["random"] for line in run.lines if "random" in line.get("test", {})]
    first = known(run.series("payoff"))[:1]
    interval = tests[-1].get("payoff_interval") if tests else None
    return bool(interval and len(first) and interval[0] > first[0])


def narrow_self_play(run: History) -> Found | None:
    sure = [
        f"Its entropy fell from {start:.2g} to under {SURE * start:.2g} by step "
        f"{run.steps[first]:,}."
        for slot, entropy, start in _entropies(run)
        if slot.discrete
        and mean(entropy[run.late]) < SURE * start
        and run.progress[first := (entropy < SURE * start).argmax()] < EARLY
    ]
    if run.has_fixed_opponents or not sure or not (weaknesses := [*_weaknesses(run)]):
        return None
    return Found(
        "It knows only its own lines of play",
        " ".join([sure[0], *weaknesses]),
        "Self-play narrowed to a few games. It forgot, or never met, the positions that other "
        "opponents lead it into.",
        "Keep the policy varied for most of the budget, in a new run.",
        run.for_learner(entropy=max(rounded(run.setting("entropy")), 0.02), entropy_target=0.4),
    )


def _weaknesses(run: History) -> Iterator[str]:
    for name in dict.fromkeys(name for line in run.lines for name in line.get("test", ())):
        scores = run.series("test", name, "score")
        late, tested = mean(scores[run.late], 2), known(scores)
        if len(tested) < 2 * TESTS_IN_A_PEAK:
            continue
        peak = np.convolve(tested, np.ones(TESTS_IN_A_PEAK), "valid").max() / TESTS_IN_A_PEAK
        noise = 2 * math.sqrt(abs(late * (1 - late)) / known(run.series("test", name, "games"))[-1])
        if peak - late > max(RELAPSE, noise):
            yield f"Its score against {name} has fallen from {peak:.2f} to {late:.2f}."
        elif run.spec.symmetric and late + noise < BEATEN:
            yield f"It scores {late:.2f} against {name}."
    audit = (run.verdict or {}).get("sides", {}).get(run.side, {}).get("audit") or {}
    if run.verdict and run.verdict.get("measure") == "score" and audit.get("gain", 0) > EXPLOITED:
        yield f"The audit gains {audit['gain']:.2f} against its best player."


def _entropies(run: History) -> Iterator[tuple[Slot, np.ndarray, float]]:
    """Each head that always counts, with its entropy in each line and at the start."""
    slots = layout_of(run.spec).slots
    for slot in slots:
        entropy = run.series("learner", f"entropy_{slot.name}" if len(slots) > 1 else "entropy")
        if len(start := known(entropy)[:1]) and slot.counts_for is None:
            yield slot, entropy, float(start[0])
