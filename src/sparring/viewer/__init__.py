"""Replays, and the server on which a person plays."""
