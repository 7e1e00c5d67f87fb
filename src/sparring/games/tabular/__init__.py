"""Games small enough to solve exactly. See docs/exact-games.md."""
