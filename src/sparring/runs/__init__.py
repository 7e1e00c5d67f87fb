"""The run folder: its paths, its file formats and safe writes."""
