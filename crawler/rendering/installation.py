"""Finding the browser on this machine, without importing or starting anything."""

import os
import shutil
from importlib.util import find_spec

#: Names the executable, in place of a search.
BROWSER_VARIABLE = "SEINE_BROWSER"

# The headless shell takes under half the CPU of a whole Chromium.
_PROGRAMS = (
    "chromium-headless-shell",
    "chrome-headless-shell",
    "chromium",
    "chromium-browser",
    "google-chrome",
    "/Applications/Chromium.app/Contents/MacOS/Chromium",
    "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome",
)


def find_chromium() -> str | None:
    named = os.environ.get(BROWSER_VARIABLE)
    return next(filter(None, map(shutil.which, [named] if named else _PROGRAMS)), None)


def has_playwright() -> bool:
    return find_spec("playwright") is not None
