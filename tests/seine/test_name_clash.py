"""A user's own files that are named like Seine's top-level packages."""

import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

from tests.support.commands import clean_environment

PROJECT = tomllib.loads((Path(__file__).parents[2] / "pyproject.toml").read_text())
NAMES = sorted(set(PROJECT["tool"]["hatch"]["build"]["targets"]["wheel"]["packages"]) - {"seine"})
USES_SEINE = f"print('started')\nimport seine\nimport {', '.join(NAMES)}\nprint('finished')\n"
NEVER_RUNS = "print('imported')\n"


def run(folder, *command):
    environment = clean_environment(PYTHONSAFEPATH="")
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, timeout=120)


def assert_refused(done, clash):
    assert (done.returncode, done.stderr.count("Traceback")) == (1, 1)
    message = f"ImportError: {clash} hides Seine's own package '{clash.stem}': rename it"
    assert done.stderr.splitlines()[-1] == message


@pytest.mark.parametrize("name", NAMES)
def test_a_script_of_such_a_name_runs_once_and_is_told_to_rename_itself(tmp_path, name):
    script = tmp_path / f"{name}.py"
    script.write_text(USES_SEINE)
    done = run(tmp_path, sys.executable, script.name)
    assert_refused(done, script)
    assert done.stdout == "started\n"


@pytest.mark.parametrize("sibling", ["parser.py", "indexer/__init__.py"])
def test_a_module_or_package_beside_the_script_is_named_and_never_run(tmp_path, sibling):
    (tmp_path / sibling).parent.mkdir(exist_ok=True)
    (tmp_path / sibling).write_text(NEVER_RUNS)
    (tmp_path / "main.py").write_text(USES_SEINE)
    done = run("/", sys.executable, tmp_path / "main.py")
    assert_refused(done, tmp_path / Path(sibling).parts[0])
    assert done.stdout == "started\n"


def test_data_folders_and_files_off_the_import_path_are_no_clash(tmp_path):
    for name in NAMES:
        (tmp_path / name).mkdir()
    (tmp_path / "main.py").write_text(USES_SEINE)
    (tmp_path / "parser/crawler.py").write_text(NEVER_RUNS)
    done = run(tmp_path / "parser", sys.executable, tmp_path / "main.py")
    assert (done.stdout, done.stderr) == ("started\nfinished\n", "")


def test_the_command_works_in_such_a_folder_and_python_m_names_the_file(tmp_path):
    (tmp_path / "crawler.py").write_text(NEVER_RUNS)
    assert run(tmp_path, Path(sys.executable).with_name("seine"), "--version").stdout.startswith("seine ")
    done = run(tmp_path, sys.executable, "-m", "seine", "--version")
    assert_refused(done, tmp_path / "crawler.py")
    assert done.stdout == ""
