"""Brings what earlier versions stored up to what the code reads. No other module knows of them.

Each function fills in only what is missing, so it leaves a current file as it is.
"""

import re
from typing import Any

import numpy as np

from sparring.spec.discounting import durations
from sparring.spec.game import GameSpec

Tree = dict[str, Any]

_BEHAVIOUR = ("sums", "largest_reward", "chosen", "age", "action", "swing", "change")


def migrate_verdict(verdict: Tree) -> Tree:
    """Its players all sampled, and where two sides met, the score was the measure."""
    measure = "score" if verdict.get("table") else "payoff"
    _fill_in(verdict, measure=measure, horizon=None, notes=[], together=None, upsets=[])
    _fill_in(verdict, temperature=1.0)
    for side in verdict["sides"].values():
        _fill_in(side, audit=None, search=None)
        for player in filter(None, [side["best"], side["last"], *side["players"]]):
            _fill_in(player, greedy=False)
        if side["best"]:
            _fill_in(side["best"], tied=[], warnings=[])
    return verdict


def migrate_settings(table: Tree) -> None:
    """A run that names no offsets, shrinking or state trained without, so none may be found.

    A skirmish had neither shifted starts nor shaping, and no game had exploring starts.
    """
    _fill_in(table.setdefault("league", {}), exploring_starts=0.0)
    if re.fullmatch(r"skirmish(_\w+)?", table["game"]["name"]):
        _fill_in(table["game"], shift=0.0, shaping=False)
    if isinstance(assumed := table["game"].get("assume"), dict):
        _fill_in(assumed, offsets=[], shrink=1, state=0)


def migrate_network(learner: Tree) -> None:
    """A learner that names no network has the plain one, whatever its game would get now."""
    _fill_in(learner, network="mlp")


def migrate_note(note: Tree, state: Tree) -> Tree:
    """Nothing listed a checkpoint's snapshots, but its league has a rating for each."""
    if note.get("settings"):
        migrate_settings(note["settings"])
    if "frozen" not in note:
        rated = state["main"]["league"]["standings"]["elo"][0]
        note["frozen"] = [name for name in {*rated, state["newest"]} if _is_own(name)]
    return note


def migrate_extras(extras: Tree) -> Tree:
    """A mixer's values were in the units of the reward."""
    if "mixer" in extras:
        _fill_in(extras, value_scale={"mean": np.zeros(1), "scale": np.ones(1)})
    return extras


def migrate_checkpoint(state: Tree, spec: GameSpec) -> Tree:
    """What a checkpoint did not keep starts as in a new run."""
    if "examiner" not in state:
        state["examiner"] = {"spent": 0, "length": spec.max_steps, "longest": 0}
        _migrate_trainer(state["main"], spec)
        if state["exploiter"]:
            _migrate_trainer(state["exploiter"]["camp"], spec)
    for trainer in (state["main"], *([state["exploiter"]["camp"]] if state["exploiter"] else ())):
        _migrate_collector(trainer["rollout"], len(spec.sides))
        for arrays in (one["arrays"] for one in trainer["learners"] if "magnet" in one["arrays"]):
            _fill_in(arrays, steering=0, widest=0)
    return state


def _migrate_collector(collector: Tree, sides: int) -> None:
    """Every table is ready for a new lineup, and the QMIX family's policies had a name apart.

    Episodes had a winner, where they now have places.
    """
    for step in collector["segment"]["ended"] if "segment" in collector else ():
        for episodes in (episodes for episodes in step if episodes[2].ndim == 1):
            winner = episodes[2][:, None]
            episodes[2] = np.where(winner < 0, (1 + sides) / 2, 2.0 - (winner == np.arange(sides)))
    workers = [worker["rollout"] for worker in collector.get("states", ()) if worker]
    for own in workers or [collector]:
        if "batch" in own:
            _fill_in(own["batch"], standings=0)
        if own.get("seating"):
            _fill_in(own["seating"], taken=True)
    for policy in collector["order"][2] if collector.get("order") else ():
        if "agents" in policy:
            policy["actor"] = policy.pop("agents")


def _migrate_trainer(trainer: Tree, spec: GameSpec) -> None:
    _fill_in(trainer, vitals=dict.fromkeys(_BEHAVIOUR, 0))
    _fill_in(trainer["tally"], squares=0, lengths_squared=0, draws=0)
    _migrate_league(trainer["league"], len(spec.sides))
    for learner in trainer["learners"]:
        _migrate_learner(learner, len(spec.agents))
    rollout = trainer["rollout"]
    if "batch" in rollout:
        _fill_in(rollout, guidance={"applies": 0, "free_masks": 0, "fired": 0, "decisions": 0})
    elif arrays := rollout["segment"]["arrays"]:  # Its worlds are on actors.
        present = arrays["after.alive"] & ~arrays["before.timed_out"]
        due = arrays["after.acts"] | arrays["after.timed_out"]
        arrays["step.duration"] = durations(spec, present, due)
        arrays["step.steps"] = np.ones(present.shape[:2], np.int64)  # They are not known.
        # A death counted as an ending too.
        arrays["step.terminated"] = arrays["step.terminated"] & arrays["step.over"][:, :, None]


def _migrate_league(league: Tree, sides: int) -> None:
    _fill_in(league, stakes={"games": 0, "low": np.full(4, np.inf), "high": np.full(4, -np.inf)})
    extremes = {"lowest": np.full(sides, np.inf), "highest": np.full(sides, -np.inf)}
    _fill_in(league["standings"], payoffs=[{} for _ in range(sides)], **extremes)
    if "table" in league:
        _fill_in(league, means=np.zeros_like(league["table"]))


def _migrate_learner(learner: Tree, agents: int) -> None:
    _fill_in(learner, samples=np.zeros(2))
    replay = learner.get("replay")
    if replay is None:  # PPO, whose open batch was discounted by each agent's own decisions.
        _fill_in(learner, absent_values=0)
        for step in learner["steps"]:
            step["duration"] = step.pop("acts_next").astype(np.float32)
            step["steps"] = np.ones(step["ends"].shape, np.int64)
            for flag in ("absent", "absent_next", "truncated"):
                step[flag] = np.zeros_like(step["ends"])
    elif "ring" in replay:  # The QMIX family, whose rows begin with a duration.
        replay["ring"]["rows"] = _widened(replay["ring"]["rows"], 1)
        replay["open"] = _widened(replay["open"], 1)
    else:  # MADDPG, whose rows begin with two timers for each agent.
        replay["rows"] = _widened(replay["rows"], 2 * agents)


def _fill_in(tree: Tree, **defaults: Any) -> None:
    tree.update(defaults | tree)


def _widened(rows: np.ndarray, columns: int) -> np.ndarray:
    return np.pad(rows, [(0, 0), (columns, 0)])


def _is_own(name: str) -> bool:
    kind, _, step = name.partition("@")
    return kind in ("", "exploiter") and step.isdecimal()
