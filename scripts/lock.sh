#!/usr/bin/env bash
# Bring requirements.lock in line with pyproject.toml. `--upgrade` also moves to the newest versions. Needs uv.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
uv pip compile pyproject.toml --quiet --universal --python-version 3.11 --all-extras --no-annotate \
    --custom-compile-command scripts/lock.sh --output-file requirements.lock "$@"
