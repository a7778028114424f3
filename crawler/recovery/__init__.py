"""Durability and crash recovery: the log writer, frontier updates, replay and leases."""
