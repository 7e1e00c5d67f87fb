"""The run folder: its paths, its file formats, safe writes and migrations."""
