"""Politeness: per-site delays, back-off, and the limiter that every request passes."""
