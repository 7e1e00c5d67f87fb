"""The recurrent cells for users' own networks. See docs/contest-guide.md."""

from sparring.nn.recurrent import Gru, Lstm, Memory

__all__ = ["Gru", "Lstm", "Memory"]
