"""The append-only log: frames, records, segments and control events."""
