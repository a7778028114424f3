"""Politeness: per-host queues, delays, back-off and the limiter that every request passes."""
