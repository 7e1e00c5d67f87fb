import pytest

import sparring
from sparring.spec.errors import UserError

NEXT_SEED = ("\nseed = 0", "\nseed = 1")


def test_page_lists_differences_and_links_to_each_run(tag_run, copy, read, tmp_path):
    runs = [
        copy(tag_run, "a #1"),
        copy(tag_run, "b", NEXT_SEED),
        copy(tag_run, "c", ('name = "pool"', 'name = "pfsp"')),
    ]
    page = read(sparring.report(*runs, out=tmp_path / "pages" / "both.html"))
    assert 'league=pool league=pfsp league.name "pool" "pfsp" Runs' in page.text["groups"]
    assert "one seed: no interval" in page.text["tests"]
    assert "not comparable" not in page.text["curves"]
    assert "same seed twice" not in page.text["groups"]


def test_other_reward_weights_make_returns_incomparable(tag_run, copy, read):
    runs = copy(tag_run, "a"), copy(tag_run, "b", ("\ntouch = ", "\ntouch = 9"))
    assert "shaped returns are not comparable" in read(sparring.report(*runs)).text["curves"]


def test_a_repeated_seed_is_pointed_out(tag_run, copy, read):
    page = read(sparring.report(copy(tag_run, "a"), copy(tag_run, "b")))
    assert "same seed twice" in page.text["groups"]


def test_own_games_are_grouped_by_their_code_not_its_place(train, awkward_game, copy, read):
    run = train(awkward_game)
    runs = copy(run, "a"), copy(run, "b", NEXT_SEED)
    assert "Groups 1 " in read(sparring.report(*runs, trust_code=True)).text[""]

    with (runs[1] / "code" / "awkward.py").open("a") as file:
        file.write("EDITED = True\n")
    assert "Groups 2 " in read(sparring.report(*runs, trust_code=True)).text[""]


def test_runs_of_different_games_are_refused(tag_run, rps_run, tmp_path):
    with pytest.raises(UserError, match="different games, simple_tag and rps"):
        sparring.report(tag_run, rps_run, out=tmp_path / "both.html")
    assert not list(tmp_path.iterdir())
