"""A player as files that need no Sparring: a folder for ONNX Runtime, or one file of code."""
