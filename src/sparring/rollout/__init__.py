"""Players and worlds together: experience for learners, or the results of a match."""
