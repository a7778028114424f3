"""Politeness: site delays, address allowances, back-off, and the limiter that every request passes."""
