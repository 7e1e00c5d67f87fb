"""A run's settings: files, recipes, defaults, and the players and code that they name."""
