import http.client
import json
import threading
from dataclasses import replace

import pytest

import sparring
from sparring.games import Controls, load_game
from sparring.players.lookup import find_player
from sparring.spec.errors import UserError
from sparring.viewer.server import PlayServer
from sparring.viewer.session import PlaySession


def bout_of(name, side, **options):
    game = load_game(name, **options)
    return PlaySession(game, [find_player("random", game, index) for index in (0, 1)], side, seed=1)


def place(session):
    return next(
        s[1:3] for s in session.state()["frame"] if s[0] == "Circle" and s[6] == session.agent
    )


@pytest.mark.parametrize(
    ("name", "side", "options"),
    [
        ("simple_tag", 1, {}),
        ("simple_tag", 0, {"continuous_actions": True}),
        ("team_tag", 1, {}),
        ("drones", 1, {}),
    ],
)
@pytest.mark.parametrize(("axis", "less", "more"), [(0, "left", "right"), (1, "down", "up")])
def test_an_arrow_moves_the_person_that_way_on_the_screen(name, side, options, axis, less, more):
    ends = []
    for key in (less, more):
        session = bout_of(name, side, **options)
        for _ in range(4):
            session.step({key})
        ends.append(place(session))
    assert ends[1][axis] - ends[0][axis] > 0.1


def test_a_game_is_counted_once_and_the_next_starts_elsewhere():
    session = bout_of("simple_tag", 1)
    first = place(session)
    for _ in range(30):
        session.step({"up"})  # Either way of losing ends the game.
    assert session.state()["outcome"] in ("The prey left the square.", "A hunter touched the prey.")
    assert session.record == {"wins": 0, "draws": 0, "losses": 1}
    session.restart()
    assert session.state()["step"] == 0 and place(session) != first


def test_a_game_of_turns_waits_for_a_legal_move():
    def press(world, me, keys, mask, action):
        action.move = "c" in keys  # 0 folds, which is illegal without a bet to answer.

    game = replace(load_game("leduc"), controls=Controls({"c": "call", "f": "fold"}, press))
    session = PlaySession(game, [find_player("random", game, side) for side in (0, 1)], 0, seed=0)
    assert [session.step(keys) or session.state()["step"] for keys in (set(), {"f"}, {"c"})] == [
        0,
        0,
        1,
    ]


@pytest.fixture
def server():
    with PlayServer(bout_of("simple_tag", 1), ["<b>", "you"]) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.shutdown()


def ask(server, method, route, body=None, **headers):
    connection = http.client.HTTPConnection(*server.server_address)
    connection.request(method, route, body, headers)
    reply = connection.getresponse()
    return reply.status, reply.read().decode()


def test_the_server_is_on_loopback_and_only_its_own_page_may_play(server):
    own, move = server.url.rstrip("/"), '{"keys": ["up"]}'
    elsewhere = f"example.test:{server.server_port}"
    assert server.server_address[0] == "127.0.0.1"
    for headers in (
        {},
        {"Origin": "null"},
        {"Origin": "http://example.test"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": f"http://{elsewhere}", "Host": elsewhere},
    ):
        assert ask(server, "POST", "/step", move, **headers)[0] == 403
    assert ask(server, "GET", "/", Host=elsewhere)[0] == 403
    assert ask(server, "GET", "/", Origin="http://example.test")[0] == 403
    assert json.loads(ask(server, "POST", "/step", move, Origin=own)[1])["step"] == 1
    assert "&lt;b&gt;" in ask(server, "GET", "/")[1]


@pytest.mark.parametrize(
    "body", ["", "[]", '{"click": [NaN, 0]}', '{"keys": 3}', '{"keys": [[]]}', b"\xff"]
)
def test_a_bad_request_moves_nothing(server, body):
    assert ask(server, "POST", "/step", body, Origin=server.url.rstrip("/"))[0] == 400
    assert server.session.state()["step"] == 0


def test_a_port_in_use_is_named(server):
    with pytest.raises(UserError, match=f"Port {server.server_port} cannot be used"):
        sparring.play("simple_tag", port=server.server_port, browser=False)
