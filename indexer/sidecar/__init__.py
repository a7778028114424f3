"""Signals that depend on other pages: links, near-duplicates and boilerplate."""
