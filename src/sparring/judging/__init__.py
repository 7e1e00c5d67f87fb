"""Plays frozen players and says who is stronger."""
