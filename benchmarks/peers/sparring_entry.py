"""`sparring.train` itself. The race stops the process once the last snapshot is there."""

from entry import Entry

import sparring


def main():
    entry = Entry()
    settings = vars(entry.settings)
    steps = settings.pop("steps")
    is_gym = "-v" in entry.game
    settings |= {"game.id": entry.game} if is_gym else {}
    sparring.train(
        "gymnasium:make" if is_gym else entry.game,
        out=entry.out,
        seed=entry.seed,
        steps=steps,
        settings=settings,
        quiet=True,
    )


if __name__ == "__main__":
    main()
