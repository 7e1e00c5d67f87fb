"""The play page, in a real browser."""

import re
import threading
from contextlib import contextmanager
from unittest.mock import Mock

import pytest
from browsing import picture, watched_page
from playwright.sync_api import expect

from sparring.games import load_game
from sparring.players.lookup import find_player
from sparring.viewer.server import PlayServer
from sparring.viewer.session import PlaySession


@contextmanager
def playing(browser, name, side, opponent="random", **options):
    game = load_game(name, **options)
    players = [find_player("random" if own == side else opponent, game, own) for own in (0, 1)]
    with PlayServer(PlaySession(game, players, side, seed=1), ["one", "other"]) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        try:
            with watched_page(browser, server.url) as page:
                page.goto(server.url)
                yield page, server
        finally:
            server.shutdown()


def shown(page, name):
    return expect(page.locator(f"[name={name}]"))


def click_column(page, column):
    box = page.locator("canvas").bounding_box()
    page.locator("canvas").click(position={"x": box["width"] * (column + 0.5) / 7, "y": 50})


def test_a_result_says_who_won_and_why_and_waits(browser):
    with playing(browser, "simple_tag", 1, max_cycles=3) as (page, _):
        expect(page.locator(".rules")).to_contain_text("You win if no hunter touches you")
        page.keyboard.press("Enter")
        shown(page, "result").to_have_text("You won.")
        page.evaluate("dispatchEvent(new Event('blur'))")
        page.wait_for_timeout(1500)
        shown(page, "status").to_contain_text("The prey was never touched")
        shown(page, "record").to_have_text("won 1, drawn 0, lost 0")
        page.keyboard.press("Enter")
        shown(page, "step").to_have_text("step 0")


def test_keys_go_to_the_game_and_not_to_a_button_that_was_clicked(browser):
    with playing(browser, "simple_tag", 1, max_cycles=200) as (page, server):
        session = server.session
        session.step, session.restart = Mock(wraps=session.step), Mock(wraps=session.restart)
        page.click("[name=again]")
        shown(page, "step").to_have_text(re.compile("step [1-9]"))
        page.keyboard.press("Space")
        page.keyboard.press("Enter")
        shown(page, "status").to_contain_text("Paused")
        page.keyboard.press("ArrowUp")
        with page.expect_response("**/step"):
            page.keyboard.press("Enter")
        assert session.restart.call_count == 1
        assert not any("up" in call.args[0] for call in session.step.call_args_list)


def test_connect_four_is_played_by_mouse_and_by_keys_of_any_layout(browser):
    with playing(browser, "connect_four", 0, "search:200") as (page, server):
        empty = picture(page)
        click_column(page, 5)
        shown(page, "step").to_have_text("step 2")
        assert picture(page) != empty
        pressed = "new KeyboardEvent('keydown', {key: 'é', code: 'Digit2', bubbles: true})"
        page.evaluate(f"document.body.dispatchEvent({pressed})")
        shown(page, "step").to_have_text("step 4")
        stones = [s for s in server.session.state()["frame"] if s[0] == "Circle" and s[4] == 0]
        assert sorted(stone[1] for stone in stones) == [1.5, 5.5]

        with watched_page(browser, server.url) as second:
            second.goto(server.url)
            shown(second, "step").to_have_text("step 0")
            second.click("[name=again]")
        click_column(page, 0)
        shown(page, "step").to_have_text("step 6")


@pytest.mark.parametrize(("name", "side"), [("connect_four", 0), ("simple_tag", 1)])
def test_the_keys_and_the_result_fit_a_small_window(browser, name, side):
    with playing(browser, name, side) as (page, _):
        page.set_viewport_size({"width": 700, "height": 800})
        for part in ("canvas", ".keys", ".status"):
            expect(page.locator(part)).to_be_in_viewport(ratio=1)
