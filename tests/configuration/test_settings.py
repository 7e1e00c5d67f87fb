import tomllib

import pytest

import sparring
from sparring.configuration.recipes import tuned_for
from sparring.configuration.sources import open_setup
from sparring.configuration.tables import parse_pairs, parse_value, parse_values
from sparring.games.registry import BUILT_IN
from sparring.spec.errors import UserError


def settings_from(*pairs, game="simple_tag"):
    return open_setup(game, parse_pairs(pairs)).config


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("5e-4", 0.0005),
        (".5", 0.5),
        ("1_000_000", 1_000_000),
        ("True", True),
        (" false ", False),
        ("bot:flee", "bot:flee"),
        (r"C:\Users\new\runs\tag", r"C:\Users\new\runs\tag"),
        ("[64, 64]", [64, 64]),
        ("[random, bot:flee]", ["random", "bot:flee"]),
        ('{ points = [[0, 1]], over = "steps" }', {"points": [[0, 1]], "over": "steps"}),
    ],
)
def test_a_value_is_what_the_user_meant(text, value):
    assert parse_value(text) == value and type(parse_value(text)) is type(value)


def test_a_sweep_splits_only_on_outer_commas():
    assert parse_values("[32,32],[64], 1e-3") == [[32, 32], [64], 0.001]


def test_a_count_may_be_written_with_an_exponent():
    assert settings_from("run.steps=1e6").run.steps == 1_000_000


@pytest.mark.parametrize(
    ("pair", "message"),
    [
        ("learner.gama=0.9", "learner.gama is not a setting. Did you mean learner.gamma?"),
        ("learner.lr=0.1", "learner.lr is not a setting. Did you mean learner.learning_rate?"),
        ("lr=0.1", "Did you mean learner.learning_rate?"),
        ("run.lr=0.1", "Did you mean learner.learning_rate?"),
        ("learner.sides.prey.lr=0.1", "Did you mean learner.sides.prey.learning_rate?"),
        ("learner.bs=64", "Did you mean learner.batch_size?"),
        ("learner.max_grad_norm=1", "Did you mean learner.max_gradient_norm?"),
        ("learner.normalize_obs=true", "Did you mean learner.normalise_observations?"),
        ("learner.discount=0.9", "Did you mean learner.gamma?"),
        ("learner.buffer_size=99", "Did you mean learner.replay_size?"),
        ("learner.num_envs=8", "Did you mean run.worlds?"),
        ("learner.zzz=1", "The choices are name, hidden,"),
        ("gamma=0.9", "Did you mean learner.gamma?"),
        ("lerner.gamma=0.9", "Did you mean learner?"),
        ("learner.gamma=1.5", "learner.gamma cannot be 1.5: it should be from 0 to 1."),
        ("learner.gamma=nan", "it should be from 0 to 1"),
        ("learner.gamma=0,9", "it should be a number or a schedule"),
        ("learner.gamma={points=[[0, 0.9], [9, 2]]}", "it should be from 0 to 1"),
        ("learner.gamma={points=[[9, 0.9], [0, 1]]}", "each point must come later"),
        ('learner.gamma={over="game_time", points=[[0, 1]]}', "only reward weights"),
        ("learner.name=madpg", "madpg is not a learner. Did you mean maddpg?"),
        ("learner.sides.pray.name=ddpg", "Did you mean prey?"),
        ("learner.sides.prey.tua=1", "Did you mean learner.sides.prey.tau?"),
        ("league.name=pol", "Did you mean pool?"),
        ("league.name=fixed", "needs players to meet"),
        ("league.sides=pray", "Did you mean prey?"),
        ("reward.tuch=1", "Did you mean reward.touch?"),
        ("run.worlds=0", "run.worlds cannot be 0: it should be greater than or equal to 1."),
        ("run.steps=1.5", "run.steps cannot be 1.5"),
        ("learner.ensemble=true", "learner.ensemble cannot be true: it should be a number."),
        ("league=pool", "Did you mean league.name"),
        ("learner.gamma", "not of the form KEY=VALUE"),
    ],
)
def test_a_bad_setting_is_named_with_the_nearest_valid_choice(pair, message):
    with pytest.raises(UserError) as error:
        settings_from(pair)
    assert message in str(error.value) and "\n" not in str(error.value)


@pytest.mark.parametrize(
    ("game", "pair", "message"),
    [
        ("kuhn", "learner.name=maddpg", "played in turns. Use ppo."),
        ("simple_spread", "league.name=psro", "only one side. Use league.name=latest."),
    ],
)
def test_a_pair_that_cannot_work_is_refused_with_one_that_does(game, pair, message):
    with pytest.raises(UserError, match=message):
        settings_from(pair, game=game)


@pytest.mark.parametrize("game", BUILT_IN)
def test_every_printed_recipe_reads_back_as_itself(game, tmp_path):
    assert ("qmix" if game == "two_step" else "ppo") in tuned_for(game)
    for learner in tuned_for(game):
        (file := tmp_path / "my.toml").write_text(sparring.config(game, learner=learner))
        assert open_setup(file).config == settings_from(f"learner.name={learner}", game=game)


def test_a_side_set_apart_follows_the_shared_settings_after_a_round_trip(tmp_path):
    text = sparring.config("simple_tag", settings={"learner.sides.prey.name": "ddpg"})
    assert tomllib.loads(text)["learner"]["sides"] == {"prey": {"name": "ddpg"}}
    (file := tmp_path / "my.toml").write_text(text)
    prey = settings_from("learner.gamma=0.5", game=file).learner_of("prey")
    assert (prey.name, prey.gamma) == ("ddpg", 0.5)


def test_a_file_lies_over_the_recipe_however_windows_saved_it(tmp_path):
    text = '\ufeff[game]\r\nname = "simple_tag"\r\n\r\n[learner]\r\ngamma = 0.5\r\n'
    (file := tmp_path / "my.toml").write_bytes(text.encode())
    assert open_setup(file).config == settings_from("learner.gamma=0.5")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b'[game]\nname = "simple_tag"\n[learner]\ngama = 1', r"my.toml: learner.gama is not a"),
        (b"[learner]\ngamma = 1", "my.toml: game.name is missing"),
        (b"[game]\nname = simple_tag", r"my.toml is not valid TOML.*line 2"),
        ('[game]\nname =\xa0"rps"'.encode(), r"The line is 'name =\\xa0"),
        (b'[game]\nname = ""', "game.name is missing"),
        (b'format = "1"', "should be the number 1, without quotes"),
        ('[game]\nname = "rps"'.encode("utf-16"), "not UTF-8"),
        (b"#" * 1_000_001, "larger than a settings file may be"),
    ],
    ids=["misspelt", "no game", "no quotes", "nbsp", "empty", "format", "utf-16", "huge"],
)
def test_a_bad_file_is_named(tmp_path, content, message):
    (tmp_path / "my.toml").write_bytes(content)
    with pytest.raises(UserError, match=message):
        open_setup(tmp_path / "my.toml")


def test_another_learner_drops_a_files_learner_settings_only_if_it_names_its_own(tmp_path, caplog):
    (file := tmp_path / "my.toml").write_text('[game]\nname = "simple_tag"\n[learner]\ngamma = 0.5')
    assert settings_from("learner.name=ppo", game=file).learner.gamma == 0.5
    file.write_text(file.read_text() + '\nname = "maddpg"\ntau = 0.1')
    assert settings_from("learner.name=ppo", game=file).learner.gamma != 0.5
    assert "ppo ignores them" in caplog.text


def test_a_run_that_is_older_than_a_setting_does_not_take_it_from_the_recipe(tmp_path):
    text = sparring.config("environments:Tiny", learner="iql")
    (tmp_path / "config.toml").write_text(text.replace("normalise_values = true\n", ""))
    assert open_setup(tmp_path / "config.toml").config.learner.normalise_values
    (tmp_path / "snapshots").mkdir()
    assert not open_setup(tmp_path, trust_code=True).config.learner.normalise_values
