"""The program of a worker process: it makes the game, then plays the worlds that it is sent."""

import logging
import os
import pickle
import signal
import sys
from contextlib import closing, suppress
from typing import Any

from sparring.engine.outside.copies import Question
from sparring.engine.outside.game import OutsideGame
from sparring.engine.outside.workers import next_message
from sparring.games.registry import build_game
from sparring.spec.errors import SparringError
from sparring.store.importer import Importer


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which saves first.
    logging.getLogger("sparring").setLevel(logging.ERROR)  # The parent has given the warnings.
    requests, replies = sys.stdin.buffer, os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # The game may print.

    def reply(message: Any) -> None:
        pickle.dump(message, replies, pickle.HIGHEST_PROTOCOL)
        replies.flush()

    with suppress(EOFError, BrokenPipeError, pickle.UnpicklingError):
        try:
            name, options = pickle.load(requests)
            try:
                game = build_game(name, options, Importer())
            finally:
                os.write(replies.fileno(), b"!")  # See `Worker.starting`.
            assert isinstance(game, OutsideGame)
            with closing(game):
                while True:
                    work, dropped = next_message(requests)
                    for batch, rows in dropped:
                        game.copies.take_back(batch, rows)
                    if isinstance(work, Question):
                        reply(game.shown_here(work))
                        continue
                    game.play_here(work := work.blank(len(work.rows)))
                    reply(work.results)
        except SparringError as error:
            reply(error)
            requests.read()  # The parent looks for that only after it has sent a request.
