import shutil

import pytest
from helpers import QUICK

import sparring
from sparring.spec.errors import UserError

GAME = """
from pathlib import Path
from environments import Lever

HERE = Path(__file__).parent
SCALE, _ = float((HERE / "scale.txt").read_text()), Path(TOKEN).read_text()

class Paid(Lever):
    def step(self, action):
        return 0, SCALE * float((HERE / "levels" / "pay.txt").read_text()), True, False, {}
"""


def test_a_run_keeps_the_data_that_its_game_reads_and_no_other(tmp_path):
    files = {"game.py": GAME, "scale.txt": "2", "levels/pay.txt": "3", ".token": "", "diary": ""}
    token = tmp_path / "own" / ".token"
    (tmp_path / "own" / "levels").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / "own" / name).write_text(text.replace("TOKEN", repr(str(token))))
    game, out = f"{tmp_path / 'own' / 'game.py'}:Paid", tmp_path / "run"
    sparring.train(game, out=out, steps=64, settings=QUICK, quiet=True)
    kept = {file.name for file in (out / "code").rglob("*") if file.is_file()}
    assert kept == {"game.py", "scale.txt", "pay.txt", "origins.json"}

    shutil.rmtree(tmp_path / "own" / "levels")
    assert [*sparring.match(out, "random", games=2)["payoffs"].values()] == [6]
    (out / "code" / "scale.txt").write_text("5")  # It could as well be a pickle.
    with pytest.raises(UserError, match="trust-code"):
        sparring.match(out, "random", games=2)
