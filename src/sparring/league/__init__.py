"""Whom a learner meets next."""
