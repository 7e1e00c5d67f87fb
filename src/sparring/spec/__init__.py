"""What all other parts share: observations, actions, schedules, settings and errors."""
