"""Verification, repair, compaction and offloading of the log."""
