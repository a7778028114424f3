#!/usr/bin/env bash
# Set everything up and run the tests. Arguments go to pytest.
# A test that needs a system program which is not installed is skipped, with the reason.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scripts/setup.sh test
export PATH=$PWD/.venv/bin:$PATH
# Four processes whatever the cores: many tests only wait, for a delay or a back-off.
exec python -m pytest -q -rfEs --numprocesses 4 --dist loadfile "$@"
