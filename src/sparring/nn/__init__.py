"""Networks, action heads and normalisers."""
