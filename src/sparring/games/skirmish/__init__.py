"""Squad battles. See docs/skirmish.md."""
