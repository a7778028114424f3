"""Compiling once, wherever the package is installed."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import indexer
from tests.support.commands import clean_environment

SCRIPT = """
import logging, indexer
logging.basicConfig(level=logging.INFO)
assert len(indexer.Analyzer().tokens("two words")) == 2
"""


@pytest.fixture
def installed(tmp_path):
    """A copy of the package in which nobody, not even root, can make a cache folder."""
    package = shutil.copytree(
        Path(indexer.__file__).parent, tmp_path / "indexer", ignore=lambda *_: ["__pycache__"]
    )
    for module in package.rglob("__init__.py"):
        module.with_name("__pycache__").touch()
    return package


def compiles(package, cache, boundscheck="0"):
    environment = clean_environment(XDG_CACHE_HOME=str(cache), HOME=str(cache), NUMBA_CACHE_DIR="")
    environment["NUMBA_BOUNDSCHECK"] = boundscheck
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT], cwd=package.parent, env=environment, capture_output=True
    )
    assert done.returncode == 0, done.stderr
    return b"INFO:seine:Compiling" in done.stderr


def test_a_read_only_install_compiles_once_and_again_when_any_of_its_modules_changes(installed, tmp_path):
    assert [compiles(installed, tmp_path / "cache") for _ in range(2)] == [True, False]
    before = set((tmp_path / "cache").rglob("*.nb?"))
    with (installed / "sources" / "lines.py").open("a") as file:
        file.write("# changed\n")
    assert compiles(installed, tmp_path / "cache")
    after = set((tmp_path / "cache").rglob("*.nb?"))
    assert len(after) == len(before) and not after & before  # the stale files are gone


def test_kernels_with_and_without_bounds_checks_are_kept_side_by_side(installed, tmp_path):
    assert [compiles(installed, tmp_path / "cache", checks) for checks in "0101"] == [
        True,
        True,
        False,
        False,
    ]


@pytest.mark.parametrize(("pattern", "kept_bytes"), [("*.nbi", 0), ("*.nbc", 0), ("*.nbc", 500)])
def test_a_cache_file_that_does_not_load_is_compiled_again(installed, tmp_path, pattern, kept_bytes):
    assert compiles(installed, tmp_path / "cache")
    for path in (tmp_path / "cache").rglob(pattern):
        path.write_bytes(path.read_bytes()[:kept_bytes])
    assert [compiles(installed, tmp_path / "cache") for _ in range(2)] == [True, False]


def test_kernels_work_with_nowhere_to_keep_them(installed):
    assert not compiles(installed, installed / "__pycache__" / "not-a-folder")  # so it cannot say "once"
