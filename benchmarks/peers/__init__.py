"""Other tools, set up to do the same work as Seine as fast as they can."""
