"""A one-lane battle arena for two heroes. docs/duel.md gives the rules."""
