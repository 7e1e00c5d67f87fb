"""`sparring bench`."""

import sparring
from sparring.cli import options


def bench(
    game: options.Game,
    as_json: options.Json = False,
    pairs: options.Set = None,
    trust_code: options.TrustCode = False,
) -> None:
    """Measure a game's steps per second on this computer, observations included."""
    text = "{steps_per_second:,.0f} steps a second, with {worlds:,} worlds on {cores} cores."
    options.show(
        sparring.bench(game, **options.common(pairs, trust_code)), as_json, text.format_map
    )
