"""Gumbel AlphaZero (Danihelka et al., 2022)."""
