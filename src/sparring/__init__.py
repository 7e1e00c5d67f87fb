"""Train agents to compete, and find out how strong they really are."""
