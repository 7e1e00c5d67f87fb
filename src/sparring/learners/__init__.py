"""What turns experience into better players."""
