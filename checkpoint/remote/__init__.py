"""Object storage, and pointers into it."""
