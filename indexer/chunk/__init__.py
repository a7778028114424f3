"""Writing and reading one chunk, the immutable unit of the index."""
