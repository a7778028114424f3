"""Verification, repair and compaction of the log."""
