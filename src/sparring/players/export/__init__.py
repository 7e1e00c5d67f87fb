"""A player as ONNX files, a description of them, and a program that needs no Sparring."""
