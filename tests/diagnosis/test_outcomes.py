"""Real runs that gain nothing, and healthy ones that look much the same."""

import pytest
from helpers import QUICK
from typer.testing import CliRunner

import sparring
from sparring.cli import app

pytestmark = pytest.mark.usefixtures("one_process")

SMALL = {
    **QUICK,
    "run.reports": 24,
    "run.snapshots": 1,
    "judge.test_games": 0,
    "learner.batch_size": 128,
}
RIVALS = {"game.assume.sides.one": ["one"], "game.assume.sides.two": ["two"]}


@pytest.mark.parametrize(
    ("game", "own", "kinds", "is_clean"),
    [
        ("Unpaid", {}, ["no_reward"], False),
        ("Blind", {}, ["no_progress"], False),
        ("Tiny", {}, [], True),
        ("Salaried", {}, [], True),
        ("Pennies", RIVALS, [], False),  # Random play is the best here, which no figure can show.
        ("Pennies", {**RIVALS, "learner.learning_rate": 0}, ["no_progress"] * 2, False),
    ],
)
def test_only_a_run_that_gained_or_could_not_gets_a_clean_bill(
    game, own, kinds, is_clean, tmp_path
):
    out = tmp_path / "run"
    sparring.train(f"dead_ends:{game}", out=out, steps=1536, settings=SMALL | own, quiet=True)
    assert [one["kind"] for one in sparring.doctor(out)["findings"]] == kinds
    assert ("No known failure" in CliRunner().invoke(app, ["doctor", str(out)]).output) == is_clean
