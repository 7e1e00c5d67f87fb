"""Verdicts and intervals as lines of text."""

from collections.abc import Callable
from typing import Any

import typer

import sparring
from sparring.cli import options
from sparring.viewer.wording import search_level

EXPLOITER = "exploiter"


def with_interval(value: float, interval: list[float] | None, digits: int = 3) -> str:
    bounds = f" [{interval[0]:z.{digits}f}, {interval[1]:z.{digits}f}]" if interval else ""
    return f"{value:z.{digits}f}{bounds}"


def figures_in_words(figures: dict[str, Any]) -> str:
    payoff = f"payoff per agent {with_interval(figures['payoff'], figures['payoff_interval'], 2)}"
    if "score" not in figures:
        return payoff
    score = f"score {with_interval(figures['score'], figures['interval'])}"
    if "place" in figures:
        score += f", mean place {figures['place']:.2f}, sole first in {figures['win_rate']:.1%}"
    return f"{score}, {payoff}"


def verdict_in_words(verdict: dict[str, Any], with_ranking: bool = False) -> str:
    lines, warnings, audits = [], [], []
    for side, entry in verdict["sides"].items():
        if not verdict["runs"]:
            lines += [f"{side}:"] * (verdict["kind"] == "asymmetric")
            lines += _ranking(entry, verdict["measure"])
        if (best := entry["best"]) is None:
            continue
        whose = "" if verdict["kind"] != "asymmetric" else f" {side}"
        met = "" if verdict["kind"] == "one-sided" else "against the finalists"
        warnings += [f"WARNING{whose and f' for{whose}'}: {text}" for text in best["warnings"]]
        if audit := entry["audit"]:
            audits.append(_audit(audit, whose, verdict["measure"], "" if whose else best["name"]))
        lines.append(f"Best{whose}: {_player(best)}. {best['why']}")
        lines += [f"It is {search_level(entry['search'])}."] if entry["search"] else []
        rows = {f"{met or 'on fresh games'}": best}
        rows |= {f"against {name}": figures for name, figures in best["against_scripts"].items()}
        if entry["last"]["name"] != best["name"]:
            rows[f"the last, {entry['last']['name']}, {met}".rstrip(", ")] = entry["last"]
        lines += [f"  {title}: {figures_in_words(row)}" for title, row in rows.items()]
        if with_ranking and met:
            lines += _ranking(entry, verdict["measure"])
    if verdict["kind"] == "many-sided":
        lines.append("A player takes each seat in turn, and its opponent takes all the others.")
    lines += _together(verdict["together"]) if verdict["together"] else []
    if exact := verdict["exploitability"]:
        lines.append(f"Exact exploitability: best {exact['best']:.4f}, last {exact['last']:.4f}.")

    def named(one: dict[str, str]) -> str:
        return f"{one['side']} {one['name']}" if verdict["kind"] == "asymmetric" else one["name"]

    lines += [
        f"Cycle: {' beats '.join(map(named, [*ring, ring[0]]))}." for ring in verdict["cycles"]
    ]
    lines += [
        f"The ratings mislead: {named(upset['winner'])} scores {upset['score']:.2f} against "
        f"{named(upset['loser'])}, where they predict {upset['expected']:.2f}."
        for upset in verdict["upsets"]
    ]
    each = "player" if verdict["kind"] == "one-sided" else "pair"
    lines.append(
        f"Brackets are 95% intervals, from at least {verdict['games']:,} games for each {each}."
    )
    return "\n".join([*warnings, *audits, *lines, *verdict["notes"]])


def _audit(audit: dict[str, Any], whose: str, measure: str, best: str) -> str:
    if audit["method"] == "exact":
        return f"Audit: an exact best response gains {audit['gain']:.4f} against the best{whose}."
    gain, merit = with_interval(audit["gain"], audit["gain_interval"], 2), audit[measure]
    trained, against = f"trained for {audit['steps']:,} steps", f"the best{whose or ' player'}"
    result = f"has a {measure} of {merit:.2f} against {against}"
    gained = f"That is {gain} more than the run's own opponent gets."
    if audit["by"] == EXPLOITER:
        return f"Audit: an exploiter, {trained}, {result}. {gained}"
    if audit["by"] == best:
        return (
            f"Audit: an exploiter, {trained}, did no better against {against} than its copy does."
        )
    return f"Audit: {audit['by']} {result}. {gained} An exploiter, {trained}, did no better."


def _together(figures: dict[str, Any]) -> list[str]:
    total = with_interval(figures["total"], figures["total_interval"], 2)
    lines = [f"With each other, the sides earn {total} in total:"]
    for side, own in list(figures["sides"].items())[: 1 if figures["alike"] else None]:
        payoff = with_interval(own["payoff"], own["payoff_interval"], 2)
        line = f"  {'each side' if figures['alike'] else side} ({own['player']}): payoff {payoff}"
        if deviation := own["deviation"]:
            gain = with_interval(deviation["gain"], deviation["gain_interval"], 2)
            line += f". Deviating to {deviation['by']} gains {gain} in {figures['measure']}"
        lines.append(line)
    return lines


def _player(player: dict[str, Any]) -> str:
    name = player["name"]
    if player["kind"] == "mixture":
        name += f", a mixture of {len(player['snapshots'])} snapshots"
    return f"{name}, played greedily" if player["greedy"] else name


def _ranking(entry: dict[str, Any], measure: str) -> list[str]:
    key, digits, title = "rating", 0, "ratings, with random at 0"
    if measure == "payoff":
        key, digits, title = "payoff", 2, "mean payoffs against the same opponents"
    shares = (entry["nash"] or {}).get("players", {})
    finalists = sorted((p for p in entry["players"] if p["finalist"]), key=lambda p: -p[key])
    width = max(len(player["name"]) for player in finalists)
    lines = [f"  {title}:"]
    for player in finalists:
        name, figure = player["name"], with_interval(player[key], player[f"{key}_interval"], digits)
        share = f"  {shares[name]:.0%} of the Nash mixture" if name in shares else ""
        lines.append(f"    {name:{width}}  {figure}{share}")
    return lines


def train_and_tell(call: Callable[[], Any]) -> None:
    """Prints the outcome of `train` or `resume`. Ctrl-C exits with 130, as shells expect."""
    try:
        result = call()
    except KeyboardInterrupt:
        raise typer.Exit(130) from None
    for run in result.runs if isinstance(result, sparring.Study) else [result]:
        if isinstance(result, sparring.Study):
            options.say(run.path)
        options.say(verdict_in_words(run.verdict))
    options.say(f"Report: {result.path / 'report.html'}")
