"""Monte Carlo tree search over a game's own compiled rules."""
