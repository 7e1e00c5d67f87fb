"""The one loop, and the settings and checkpoints around it."""
