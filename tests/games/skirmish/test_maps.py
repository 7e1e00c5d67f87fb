import numpy as np
import pytest
from helpers import watch_games
from pettingzoo.test import parallel_api_test

from sparring.engine.batch import Batch, world_seeds
from sparring.engine.checker import check_rules
from sparring.games.adapters.to_pettingzoo import to_pettingzoo
from sparring.games.registry import load_game
from sparring.games.skirmish.units import HALF_FIELD, KINDS
from sparring.players.lookup import find_player
from sparring.rollout.match import Arena
from sparring.spec.errors import UserError
from sparring.store.migrations import migrate_settings


def results(game, blue, red, games):
    """Blue always takes the first seat."""
    players = [find_player(blue, game, 0), find_player(red, game, 1)]
    return Arena(game).play(players, world_seeds(games, 0), np.random.default_rng(0)).winner


@pytest.mark.parametrize(
    ("name", "sizes", "limit"),
    [
        ("3m", (30, 48, 9), 60),
        ("2s3z", (80, 120, 11), 120),
        ("3s5z", (128, 216, 14), 150),
        ("5m_vs_6m", (55, 98, 12), 70),
        ("3s_vs_5z", (64, 84, 11), 250),
        ("MMM2", (176, 322, 18), 180),
    ],
)
def test_blue_has_the_documented_sizes(skirmish, name, sizes, limit):
    spec = skirmish(name).spec
    first = spec.agents[0]
    assert (first.observation_size, spec.state_size(0), first.action[0].choices) == sizes
    assert spec.max_steps == limit


@pytest.mark.parametrize("bot", ["bot:default", "bot:closest", "bot:kite"])
def test_a_mirror_match_scores_a_half(skirmish, bot):
    winner = results(skirmish("2s3z"), bot, bot, 4000)
    blue, red = (winner == 0).sum(), (winner == 1).sum()
    assert blue > 1000
    assert abs(blue - red) < 3 * np.sqrt(blue + red)


def test_swapping_the_seats_mirrors_the_battle_exactly(skirmish):
    game = skirmish("2s3z", wobble=0)
    one, other = (Batch(game, world_seeds(200, 0)) for _ in "12")
    for name, sign in (("x", -1), ("y", 1)):
        other.worlds["units"][name] = sign * np.roll(one.worlds["units"][name], 5, axis=1)
    while not one.over.all():
        for side, bot in enumerate(("kite", "closest")):
            one.run_bot(game.bots_for(side)[bot], side, np.arange(200))
        other.actions[:] = np.roll(one.actions, 5, axis=1)
        one.step()
        other.step()
        assert np.array_equal(other.observations, np.roll(one.observations, 5, axis=1))
    assert np.array_equal(other.winner == 0, one.winner == 1)


@pytest.mark.parametrize("name", ["5m_vs_6m", "3s_vs_5z"])
def test_attacking_the_nearest_is_not_enough_on_the_hard_maps(skirmish, name):
    assert (results(skirmish(name), "bot:closest", "bot:default", 500) == 0).mean() < 0.01


def test_kiting_beats_zealots(skirmish):
    assert (results(skirmish("3s_vs_5z"), "bot:kite", "bot:default", 500) == 0).mean() > 0.4


@pytest.mark.parametrize("start", ["fixed", "reflect", "surround"])
@pytest.mark.parametrize("blue", ["random", "bot:closest"])
def test_units_never_overlap_or_leave_the_field(skirmish, start, blue):
    game = skirmish("2s3z", start=start)

    def watch(batch):
        units = batch.worlds["units"]
        x, y, radius = units["x"], units["y"], KINDS["radius"][units["kind"]]
        gaps = np.hypot(x[:, None] - x[..., None], y[:, None] - y[..., None])
        gaps -= radius[:, None] + radius[..., None]
        assert (
            gaps[batch.alive[:, None] & batch.alive[..., None] & ~np.eye(10, dtype=bool)].min(
                initial=0
            )
            > -1e-6
        )
        assert (np.maximum(abs(x), abs(y)) + radius <= HALF_FIELD + 1e-9).all()
        assert (batch.terms >= 0).all()

    players = [find_player(blue, game, 0), find_player("bot:closest", game, 1)]
    ended = watch_games(game, players, world_seeds(100, 0), watch)
    assert ended.payoffs[ended.winner == 1, 1] == pytest.approx(20)


def test_the_default_opponent_finds_a_scattered_army(skirmish):
    winner = results(skirmish("2s3z", start="reflect"), "bot:default", "bot:default", 400)
    assert (winner == -1).mean() < 0.05


def test_shift_moves_each_formation_whole_and_by_itself():
    def places(**options):
        game = load_game("skirmish_5m_vs_6m", spread=0, **options)
        units = Batch(game, world_seeds(64, 0), interpreted=True).worlds["units"]
        return np.stack([units["x"], units["y"]], axis=2)

    moved = places(shift=2) - places()
    blue, red = moved[:, :5], moved[:, 5:]
    for army in (blue, red):
        assert np.ptp(army, axis=1).max() < 1e-5
        assert abs(army).max() <= 2
        assert (np.ptp(army[:, 0], axis=0) > 3).all()
    assert abs(np.corrcoef(blue[:, 0, 1], red[:, 0, 1])[0, 1]) < 0.5


def test_the_largest_formations_keep_to_their_halves_when_shifted():
    army = {"colossus": 30}
    game = load_game("skirmish", blue=army, red=army, shift=2)
    x = Batch(game, world_seeds(16, 0), interpreted=True).worlds["units"]["x"]
    assert x[:, :30].max() <= -1 and x[:, 30:].min() >= 1


def test_a_world_is_as_long_as_those_in_the_first_release_s_checkpoints(skirmish):
    assert (
        Batch(skirmish("3m"), world_seeds(1, 0), interpreted=True).state_dict()["worlds"].size
        == 170
    )


def test_a_run_from_before_shift_and_shaping_had_neither():
    old = {"game": {"name": "skirmish_3m"}}
    migrate_settings(old)
    assert old["game"] == {"name": "skirmish_3m", "shift": 0, "shaping": False}
    users = {"game": {"name": "skirmish_mine.py:make"}}
    migrate_settings(users)
    assert users["game"].keys() == {"name"}


def test_random_armies_follow_the_odds_and_are_equal():
    game = load_game("skirmish", mix={"marine": 3, "zealot": 1}, start="random")
    kinds = Batch(game, world_seeds(200, 0), interpreted=True).worlds["units"]["kind"]
    assert np.array_equal(kinds[:, :5], kinds[:, 5:])
    assert (KINDS["shield"][kinds] > 0).mean() == pytest.approx(0.25, abs=0.05)


def test_the_checker_finds_no_fault_in_the_rules_or_the_scripts(skirmish):
    check_rules(game := skirmish("5m_vs_6m"))
    assert set(game.bots_for(1)) == {"default", "closest", "focus", "kite"}


@pytest.mark.parametrize("name", ["3m", "MMM2"])
def test_it_passes_the_api_test_of_pettingzoo(skirmish, name):
    parallel_api_test(to_pettingzoo(skirmish(name), interpreted=True), num_cycles=20)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"blue": {"marnie": 3}}, "game.blue.marnie is not a unit.*marine"),
        ({"red": {"medivac": 2}}, "game.red needs units that can fight"),
        ({"red": {}}, "game.red needs units that can fight"),
        ({"blue": {"marine": 20, "zealot": 20}}, "40 units, and an army may have 30"),
        ({"blue": {"marine": -1}}, "game.blue.marine"),
        ({"start": "surrond"}, "mean surround"),
        ({"start": "RANDOM"}, "mean random"),
    ],
)
def test_a_bad_option_is_named(options, message):
    with pytest.raises(UserError, match=message):
        load_game("skirmish", **options)
