"""`sparring config`."""

import sparring
from sparring.cli import options


def config(
    game: options.Game,
    learner: options.Learner = None,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Print a game's recipe as commented TOML, to edit and train from."""
    options.say(sparring.config(game, learner=learner, **options.common(pairs, trust_code)), end="")
