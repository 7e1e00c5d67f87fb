import subprocess
import sys

import pytest

import sparring
from sparring.engine.checker import check_rules
from sparring.games import load_game
from sparring.spec.errors import GameError


@pytest.fixture
def starter(tmp_path):
    """The file that new-game writes, with one piece of text replaced."""
    path = sparring.new_game(tmp_path / "mine")[0]

    def edited(old, new):
        assert old in path.read_text()
        path.write_text(path.read_text().replace(old, new))
        return f"{path}:make"

    return edited


GAP = "world.reward[me].near = -gap"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (GAP, "world.reward[me + 1].near = -gap", "IndexError while checking the game"),
        (GAP, "world.reward[me].naer = -gap", "naer"),
        ("view.cheese[0], view.cheese[1] =", "view.cheese[:] = 0, ", "IndexError|ValueError"),
        (GAP, "world.reward[me].near = -gap * len(vars(math))", "cannot be compiled"),
        (GAP, "world.reward[me].near = __import__('math').sqrt(gap)", "cannot be compiled"),
        (GAP, 'print(f"{gap:.2f}")', "cannot be compiled: format spec in f-strings"),
        (GAP, "world.reward[me].near = (", "SyntaxError"),
    ],
)
def test_a_fault_in_a_rule_starts_with_the_users_own_line(starter, old, new, message):
    with pytest.raises(GameError, match=message) as error:
        check_rules(load_game(starter(old, new)))
    first = str(error.value).splitlines()[0]
    assert "mine.py, line " in first and new.strip() in first
    assert len(str(error.value)) < 900


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (GAP, "world.reward[me].near = 1 / world.reward[me].win", "cat's reward term near is inf"),
        (
            "uniform(world, -1, 1), uniform",
            "__import__('random').random(), uniform",
            "same seed gave",
        ),
        ("    if world.finished:", "    world.winner = 2\n    if False:", "world.winner is 2"),
        ("max(distance(own, goal), 0.01)", "0.01", "bot:straight chose .* outside the bounds"),
    ],
)
def test_a_broken_promise_is_named(starter, old, new, message):
    with pytest.raises(GameError, match=message):
        check_rules(load_game(starter(old, new)))


def test_an_edit_in_any_file_takes_effect_on_the_next_run(tmp_path):
    (tmp_path / "game.py").write_text(
        "import prizes\n"
        "from sparring.games import *\n"
        "def reset(world): pass\n"
        "def observe(world, me, view): pass\n"
        "def step(world): world.reward[0].points = prizes.prize()\n"
        "def make():\n"
        "    side = Side('s', [Agent('a', [Field('x')], [Discrete('m', 2)])])\n"
        "    rules = dict(reset=reset, step=step, observe=observe)\n"
        "    return Game(sides=[side], terms=[Term('points')], max_steps=1, world={}, **rules)\n"
    )
    code = (
        "import sparring; e = sparring.pettingzoo_env('game.py:make'); e.reset();"
        "print(e.step({'a': 0})[1]['a'])"
    )
    rewards = []
    for base, factor in ((2, 3), (2, 4), (2, 3)):  # The last is loaded from the disk.
        (tmp_path / "prizes.py").write_text(
            f"import numba\nBASE = {base}\ndef prize(): return times(BASE)\n"
            f"@numba.vectorize\ndef times(x): return x * {factor}\n"
        )
        rewards.append(float(subprocess.check_output([sys.executable, "-c", code], cwd=tmp_path)))
    assert rewards == [6, 8, 6]


def test_a_field_too_large_for_its_changes_to_show_is_named(starter, caplog):
    cheese = "view.cheese[0], view.cheese[1] ="
    check_rules(load_game(starter(cheese, f"{cheese} 1.7e9 +")))
    assert (
        "view.cheese is about 1.7e+09, where a view's 32 bits move in steps of 128" in caplog.text
    )
    assert len(caplog.records) == 1


def board_with(tmp_path, old, new):
    path = sparring.new_game(tmp_path / "stones", board=True)[0]
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new))
    return f"{path}:make"


def test_a_game_of_turns_in_which_nobody_waits_is_refused(tmp_path):
    game = board_with(tmp_path, "    world.acts[to], world.acts[1 - to] = True, False\n", "")
    with pytest.raises(GameError, match=r"every agent acts at every step.*world\.acts"):
        check_rules(load_game(game))


def test_a_match_refuses_a_bot_that_does_not_set_its_action(tmp_path):
    game = board_with(tmp_path, "best, action.cell = worth, cell", "best = worth")
    with pytest.raises(GameError, match=r"not a legal cell\. A bot sets action\.cell"):
        sparring.match(game, "random", "bot:greedy", games=2)


@pytest.mark.parametrize("bots", ['{"greedy": greedy}', "[greedy]"])
def test_bots_of_another_form_are_told_the_right_one(tmp_path, bots):
    with pytest.raises(GameError, match="bots is a list of Bot"):
        load_game(board_with(tmp_path, '[Bot("greedy", greedy)]', bots))
