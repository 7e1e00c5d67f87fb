"""Small games as users write them, which get no settings. See defaults.py."""
