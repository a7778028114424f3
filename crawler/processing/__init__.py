"""Response processing, free of I/O: from a response to its records."""
