"""Faults in a user's rules that show only late in a game, where the checker does not look."""

import _thread
import sys
import threading
import time
from pathlib import Path

import pytest
from helpers import QUICK

import sparring
from sparring.engine.batch import Batch, world_seeds
from sparring.games import load_game
from sparring.spec.errors import GameError

LATE = 510
GAME = f"""
import numba
import numpy as np
from sparring.games import *

PRICES = np.arange(4.0)

def price(i):
    return PRICES[i]  # helper

@numba.njit
def stock(world, i):
    return world.shelf[i]  # njit

def count(left):
    return 0 if left == 0 else count(left - 1)  # recursion

def nothing(world):
    pass

def step(world):
    fault, past = world.fault if world.steps == {LATE} else 0, world.steps - {LATE} + 4
    if fault == 1:
        world.shelf[past] = 1000.0  # write
    elif fault == 2:
        world.till = world.shelf[-past - 1]  # negative
    elif fault == 3:
        world.floor[0, past] = 1000.0  # column
    elif fault == 4:
        world.till = price(past)
    elif fault == 5:
        world.till = stock(world, past)
    elif fault == 6:
        world.till = (1.0, 2.0)[past]  # tuple
    elif fault == 7:
        world.reward[past].sales = 1000.0  # agent
    elif fault == 8:
        world.shelf.flat[past] = 1000.0  # flat
    elif fault == 9:
        world.floor[past][0] = 1000.0  # row
    elif fault == 10:
        finish(world, 1)
    elif fault == 15:
        world.till = 1000 // (past - 4)  # quotient
    elif fault == 16:
        past %= past - 4  # remainder
    elif fault == 17:
        world.till = divmod(1000, past > 4)[1]  # divmod
    world.till += 7 // 2 - past % 1 - 3 + count(-1 if fault == 14 else 20)
    while fault == 11 and world.till < 1: world.till -= world.till  # endless
    world.shelf[-1] = price(3)
    world.reward[0].sales = world.till + world.shelf[3]

def observe(world, me, view):
    if world.fault == 12 and world.steps == {LATE}:
        view.seen[world.steps] = 1.0  # observe

def browse(world, me, action):
    if world.fault == 13 and world.steps == {LATE}:
        world.shelf[world.steps] = 1.0  # bot

def make(fault: int = 0):
    def setup(world):
        world.fault = fault

    return Game(
        sides=[Side("shop", [Agent("owner", [Field("seen", 2)], [Discrete("move", 2)])])],
        terms=[Term("sales")],
        max_steps={LATE + 1},
        world=dict(shelf=(float, 4), till=float, floor=(float, 2, 4), fault=int),
        setup=setup, reset=nothing, step=step, observe=observe, bots=[Bot("browse", browse)],
    )
"""
FAULTS = "none write negative column helper njit tuple agent flat row winner endless"
DIVISIONS = ["quotient", "remainder", "divmod"]
FAULTS = [*FAULTS.split(), "observe", "bot", "recursion", *DIVISIONS]


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    path = tmp_path_factory.mktemp("shop") / "shop.py"
    path.write_text(GAME)
    return f"{path}:make"


def match(shop, fault):
    return sparring.match(shop, "bot:browse", games=2, settings={"game.fault": FAULTS.index(fault)})


def train(shop, fault, out):
    settings = {**QUICK, "game.fault": FAULTS.index(fault), "run.worlds": 1}
    settings |= {"run.reports": 1, "judge.test_games": 0, "learner.batch_size": 4096}
    return sparring.train(shop, out=out, steps=8192, settings=settings, quiet=True)


def place(fault):
    [(number, line)] = [x for x in enumerate(GAME.splitlines(), 1) if x[1].endswith(f"# {fault}")]
    return f"shop.py, line {number}: {line.strip()}"


@pytest.mark.parametrize("fault", [*FAULTS[1:10], "observe", "bot"])
def test_an_index_out_of_range_names_its_line(shop, fault):
    with pytest.raises(GameError, match="IndexError") as error:
        match(shop, fault)
    assert str(error.value).splitlines()[0].endswith(place(fault))


@pytest.mark.parametrize("fault", DIVISIONS)
def test_an_integer_divided_by_zero_names_its_line(shop, fault):
    with pytest.raises(GameError, match="ZeroDivisionError") as error:
        match(shop, fault)
    assert str(error.value).splitlines()[0].endswith(place(fault))


def test_indices_in_range_play_as_in_python(shop):
    assert match(shop, "none")["payoffs"] == {"shop": 3 * (LATE + 1)}


def test_training_stops_at_an_index_out_of_range(shop, tmp_path):
    with pytest.raises(GameError, match="Training stopped") as error:
        train(shop, "write", tmp_path / "run")
    assert place("write") in str(error.value)


def test_endless_recursion_names_its_line(shop):
    with pytest.raises(GameError, match="RecursionError") as error:
        match(shop, "recursion")
    assert place("recursion") in str(error.value)


def test_a_winner_that_is_no_side_is_refused(shop):
    with pytest.raises(GameError, match=f"At step {LATE}, world.winner is 1"):
        match(shop, "winner")


@pytest.mark.parametrize("command", ["match", "train"])
def test_ctrl_c_ends_a_rule_that_loops_for_ever(shop, command, tmp_path, caplog, monkeypatch):
    monkeypatch.setattr("sparring.engine.guards.TICK_SECONDS", 0.005)
    main, ended, package = threading.get_ident(), threading.Event(), Path(sparring.__file__).parent

    def press_ctrl_c_once_stuck():
        """That is, once a single call of compiled code has worked for a good while."""
        call, began = None, 0.0
        while not ended.wait(0.05):
            frame = sys._current_frames()[main]
            if frame is not call or not Path(frame.f_code.co_filename).is_relative_to(package):
                call, began = frame, time.process_time()
            elif time.process_time() > began + 0.5:
                _thread.interrupt_main()
                return

    threading.Thread(target=press_ctrl_c_once_stuck).start()
    try:
        with pytest.raises(KeyboardInterrupt):
            match(shop, "endless") if command == "match" else train(shop, "endless", tmp_path / "r")
    finally:
        ended.set()
    assert place("endless") in caplog.text


def test_a_fault_on_another_thread_names_its_line(shop, monkeypatch):
    monkeypatch.setattr("sparring.engine.threads.cores", lambda: 2)
    monkeypatch.setattr("sparring.engine.batch.cores", lambda: 2)
    monkeypatch.setattr("sparring.engine.threads.SECONDS_PER_THREAD", 1e-12)
    batch = Batch(load_game(shop), world_seeds(2, 0))
    batch.worlds["fault"][1] = FAULTS.index("write")
    with pytest.raises(GameError) as error:
        for _ in range(LATE):
            batch.step()
    assert place("write") in str(error.value)
