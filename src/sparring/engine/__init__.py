"""The game contract, and what compiles, checks and steps a game that keeps to it."""
