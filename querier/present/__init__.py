"""Snippets, highlighting and suggestions."""
