import json
import re
import shutil

import pytest

import sparring
from sparring.reporting.progress import meetings


def lineups(page):
    return [
        [name if name.startswith(("bot:", "random")) else name.split()[0] for name in m["players"]]
        for m in page.replay["matches"][: page.replay["first_cell"]]
    ]


def test_page_gives_the_verdicts_figures_for_each_side(tag_run, read):
    verdict, page = (
        json.loads((tag_run / "verdict.json").read_text()),
        read(tag_run / "report.html"),
    )
    cards = page.text["verdict"].rpartition("may gain more.")[2].split(" prey ")
    for card, side in zip(cards, verdict["sides"].values(), strict=True):
        met = side["best"]["against_scripts"]["random"]
        low, high = met["interval"]
        assert f"from step {side['best']['step']:,}." in card
        assert f"random {met['score']:.1%} {low:.1%} to {high:.1%}" in card


def test_heat_map_has_a_row_for_each_player_of_the_first_side(tag_run, read):
    table = json.loads((tag_run / "verdict.json").read_text())["table"]
    row = read(tag_run / "report.html").text["table"].rpartition(table["rows"][-1])[2]
    assert row.split()[::5] == [f"{100 * cell['score']:.0f}" for cell in table["cells"][-1]]


def test_replay_shows_best_against_best_and_against_the_scripts(tag_run, read):
    assert lineups(read(tag_run / "report.html")) == [
        ["best", "best"],
        ["best", "bot:flee"],
        ["best", "random"],
        ["bot:chase", "best"],
        ["random", "best"],
    ]


def test_replay_is_the_same_each_time(tag_run, read, tmp_path):
    again = sparring.report(tag_run, out=tmp_path / "again.html")
    assert read(again).replay == read(tag_run / "report.html").replay


def test_scripts_play_a_side_that_was_not_trained(train, read):
    run = train("simple_tag", league__name="fixed", league__opponents=["bot:chase"])
    page = read(run / "report.html")
    assert "hunters This side was not trained." in page.text["verdict"]
    assert lineups(page) == [["bot:chase", "best"], ["random", "best"]]


def test_symmetric_game_has_one_verdict_with_its_exploitability(rps_run, read):
    verdict, page = (
        json.loads((rps_run / "verdict.json").read_text()),
        read(rps_run / "report.html"),
    )
    assert f"exploitability is {verdict['exploitability']['best']:.3g} " in page.text["verdict"]
    assert page.text["verdict"].count("Nash mixture") == 1
    assert "Exact weakness" in page.text["strength"]


def test_one_sided_run_too_short_for_an_episode_has_payoffs_only(train, read):
    page = read(train("simple_spread", steps=32) / "report.html")
    assert not {"table", "opponents"} & page.text.keys()
    assert "score" not in page.text["verdict"].lower()
    assert "team: payoff" in page.text["curves"]
    assert "Return per agent" not in page.text["curves"]


def test_run_without_a_verdict_says_so_and_replays_its_last_snapshot(tag_run, copy, read):
    run = copy(tag_run, "unjudged")
    (run / "verdict.json").unlink()
    page = read(sparring.report(run))
    assert "has not been judged" in page.text["verdict"]
    assert lineups(page)[0] == ["last", "last"]

    (run / "metrics.jsonl").unlink()
    shutil.rmtree(run / "snapshots")
    assert "no snapshot to play yet" in read(sparring.report(run)).text["replay"]


def test_game_without_draw_still_shows_its_agents(train, awkward_game, read):
    page = read(train(awkward_game, game__drawn=False) / "report.html")
    played = page.replay["matches"][0]["episodes"][0]
    assert played["frames"] == [[], []]
    assert sum(played["agents"][0][0]["ratings"][:3]) == pytest.approx(1, abs=0.002)


def test_a_removed_snapshot_costs_only_the_heat_maps_replays(tag_run, copy, read):
    run = copy(tag_run, "pruned")
    verdict = json.loads((run / "verdict.json").read_text())
    best = {side["best"]["name"] for side in verdict["sides"].values()} | {"@1024"}
    spare = next(name for name in verdict["table"]["rows"] if name not in best)
    shutil.rmtree(run / "snapshots" / spare[1:])
    page = read(sparring.report(run))
    assert page.replay["first_cell"] is None and len(page.replay["matches"]) == 5


def test_cycles_are_named(rps_run, copy, read):
    run = copy(rps_run, "cyclic")
    verdict = json.loads((run / "verdict.json").read_text())
    side = next(iter(verdict["sides"]))
    verdict["cycles"] = [[{"side": side, "name": f"@{step}"} for step in (0, 512, 1024)]]
    (run / "verdict.json").write_text(json.dumps(verdict))
    ring = "step 0 beats step 512 beats step 1,024 beats step 0"
    assert ring in read(sparring.report(run)).text["verdict"]


def test_changes_and_exploiters_are_listed(tag_run, copy, read):
    run = copy(tag_run, "eventful")
    lines = [json.loads(line) for line in (run / "metrics.jsonl").read_text().splitlines()]
    lines[0]["changes"] = {"reward.touch": 2.0}
    lines[-1]["exploiter"] = {"name": "exploiter@1024", "score": 0.75}
    (run / "metrics.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    text = read(sparring.report(run)).text["curves"]
    assert "reward.touch changed to 2.0." in text
    assert "Step 1,024. An exploiter joined the pool, with a score of 75.0%." in text


def test_score_against_an_opponent_is_weighted_by_games():
    met = [
        {"@1000": {"games": 30, "score": 1.0}},
        {"@1000": {"games": 10, "score": 0.2}, "@900": {"games": 5, "score": 0.4}},
    ]
    lines = [{"sides": {"cat": {"opponents": opponents}}} for opponents in met]
    assert meetings(lines, "cat") == [("@900", 5, 0.4, None), ("@1000", 40, 0.8, None)]


def test_the_report_is_kept_current_while_a_run_trains(tmp_path, read, monkeypatch):
    monkeypatch.setattr("sparring.reporting.live.PAUSE_SECONDS", 0)
    monkeypatch.setattr("sparring.reporting.live.SHARE", float("inf"))
    monkeypatch.setattr("sparring.reporting.page.to_svg", lambda chart: "")
    pages, out = [], tmp_path / "run"

    def look(line):
        pages.append((line["step"], read(out / "report.html")))

    settings = {"run.worlds": 16, "run.reports": 2, "run.snapshots": 2, "judge.test_games": 0}
    sparring.train("rps", out=out, steps=64, settings=settings, callback=look, quiet=True)
    shown = [re.search(r"last snapshot, from step (\d+)", p.text["verdict"])[1] for _, p in pages]
    assert shown == sorted(shown, key=int) and shown[-1] == "64" != shown[0]
    assert all(page.replay for _, page in pages)
