"""What every other part shares: specs, schedules, settings and errors."""
