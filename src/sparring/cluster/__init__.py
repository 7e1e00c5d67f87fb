"""Training, judging and studies on Ray. Only `connection` imports Ray, and only when asked to."""
