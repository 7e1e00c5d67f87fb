"""Sparring games as other libraries see them."""
