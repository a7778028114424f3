"""Rendering: Chromium runs a page's scripts, and asks Seine for all that they load.

Nothing here makes a request. Start at `selection.py` for which pages, and at `tab.py` for how.
"""
