"""System programs that some tests need."""

import os
import shutil

import pytest

# Debian keeps servers out of an ordinary user's PATH.
_SERVER_FOLDERS = ("/usr/sbin", "/sbin")


def unavailable(reason):
    """Skip the test on a user's machine. CI installs everything, so there it fails."""
    if os.environ.get("CI", "").lower() == "true":
        pytest.fail(f"{reason}, and CI must run every test", pytrace=False)
    pytest.skip(reason)


def require_program(*names, folders=()):
    """The path of the first of these programs on PATH or in `folders`. Call it in a test or a fixture."""
    path = os.pathsep.join([os.environ.get("PATH", ""), *map(str, folders), *_SERVER_FOLDERS])
    for name in names:
        if found := shutil.which(name, path=path):
            return found
    return unavailable(f"{names[0]} is not installed")
