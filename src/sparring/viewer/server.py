"""Serves a play session to a browser on this computer, and to nobody else."""

import json
import threading
from collections.abc import Sequence
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import count
from typing import Any

from pydantic import BaseModel, FiniteFloat, ValidationError

from sparring.spec.errors import SparringError, UserError
from sparring.viewer.frames import stage_of
from sparring.viewer.session import PlaySession
from sparring.viewer.templating import render

LOOPBACK = "127.0.0.1"
MAX_REQUEST_BYTES = 4096
MOST_PAGES = 16
"""Each page that is opened has its own game. Beyond so many, the oldest is closed."""
POLICY = (
    "default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:; "
    "connect-src 'self'; frame-ancestors 'none'"
)


class _Move(BaseModel):
    page: int = 0
    keys: set[str] = set()
    click: tuple[FiniteFloat, FiniteFloat] | None = None


class PlayServer(ThreadingHTTPServer):
    """`names` are those of the sides' players. Port 0 is any free one."""

    def __init__(self, session: PlaySession, names: Sequence[str], port: int = 0) -> None:
        try:
            super().__init__((LOOPBACK, port), _Handler)
        except OSError as error:
            raise UserError(f"Port {port} cannot be used: {error.strerror}.") from None
        self.session, self.names, self.lock = session, names, threading.Lock()
        self.sessions, self._pages = {0: session}, count()
        self.url = f"http://{LOOPBACK}:{self.server_port}/"

    def page(self) -> str:
        if page := next(self._pages):
            self.sessions[page] = self.session.another()
            self.sessions.pop(page - MOST_PAGES, None)
        session, game, keys = self.sessions[page], self.session.game, dict[str, list[str]]()
        assert game.controls is not None
        for key, meaning in game.controls.keys.items():
            keys.setdefault(meaning, []).append(key)
        data = {
            **stage_of(game),
            "page": page,
            "keys": list(game.controls.keys),
            "steps_per_second": game.controls.steps_per_second,
            "takes_turns": session.takes_turns,
            "agent": session.agent,
            "state": (state := session.state()),
        }
        is_ringed = any(s[0] == "Circle" and s[-1] == session.agent for s in state["frame"])
        about = {"names": self.names, "side": session.side, "rules": session.rules(), "keys": keys}
        return render("play.html", {"game": game, "data": data, "is_ringed": is_ringed, **about})


class _Handler(BaseHTTPRequestHandler):
    server: PlayServer
    timeout = 10

    def do_GET(self) -> None:
        if not self._is_ours(needs_origin=False):
            self._reply(HTTPStatus.FORBIDDEN, f"Open {self.server.url} itself.")
        elif self.path != "/":
            self._reply(HTTPStatus.NOT_FOUND, "There is only one page.")
        else:
            with self.server.lock:
                self._reply(HTTPStatus.OK, self.server.page(), "text/html")

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        if not length.isdecimal() or len(length) > 9 or int(length) > MAX_REQUEST_BYTES:
            self._reply(HTTPStatus.BAD_REQUEST, f"A request has at most {MAX_REQUEST_BYTES} bytes.")
            return
        body = self.rfile.read(int(length))
        if not self._is_ours(needs_origin=True):
            self._reply(HTTPStatus.FORBIDDEN, "Only the game's own page may play.")
        elif self.path not in ("/step", "/restart"):
            self._reply(HTTPStatus.NOT_FOUND, "The routes are /step and /restart.")
        else:
            self._play(body)

    def _play(self, body: bytes) -> None:
        try:
            move = _Move.model_validate_json(body)
            with self.server.lock:
                if (session := self.server.sessions.get(move.page)) is None:
                    self._reply(HTTPStatus.GONE, "This page's game is closed. Reload the page.")
                    return
                session.restart() if self.path == "/restart" else session.step(
                    move.keys, move.click
                )
                state = session.state()
        except ValidationError:
            self._reply(HTTPStatus.BAD_REQUEST, 'A request is JSON, as in {"keys": ["up"]}.')
        except SparringError as error:
            self._reply(HTTPStatus.INTERNAL_SERVER_ERROR, str(error))
        else:
            self._reply(HTTPStatus.OK, json.dumps(state), "application/json")

    def _is_ours(self, needs_origin: bool) -> bool:
        """The host is checked too, since another site can make its own name lead to loopback."""
        host, origin = self.headers.get("Host"), self.headers.get("Origin")
        hosts = [f"{name}:{self.server.server_port}" for name in (LOOPBACK, "localhost")]
        return host in hosts and (origin == f"http://{host}" or not (origin or needs_origin))

    def _reply(self, status: HTTPStatus, text: str, kind: str = "text/plain") -> None:
        body = text.encode()
        self.send_response(status)
        self.send_header("Content-Type", f"{kind}; charset=utf-8")
        self.send_header("Content-Length", str(len(body)))
        self.send_header("Content-Security-Policy", POLICY)
        self.send_header("X-Content-Type-Options", "nosniff")
        self.send_header("Cache-Control", "no-store")
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: Any) -> None:
        """A request for each step would fill the terminal."""
