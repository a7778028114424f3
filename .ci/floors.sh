#!/usr/bin/env bash
# Test Seine with every dependency at its lower bound in pyproject.toml.
#
# Usage: .ci/floors.sh [PYTEST ARGUMENT]...     without any, tests that between them use every dependency
# It needs Python 3.11, which the oldest wheels are for; PYTHON names the interpreter.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
"${PYTHON:-python3}" -m venv "$scratch/venv"
export VIRTUAL_ENV=$scratch/venv PATH=$scratch/venv/bin:$PATH
export NUMBA_CACHE_DIR=$scratch/kernels # or the two versions of numba would overwrite each other's

extras=browser,office,parquet,sql,mysql,postgresql,mssql,s3,cluster,semantic,opensearch
pins() {
    python - "$1" <<'PYTHON'
import re, sys, tomllib
with open("pyproject.toml", "rb") as file:
    project = tomllib.load(file)["project"]
optional = [line for extra in sys.argv[1].split(",") for line in project["optional-dependencies"][extra]]
for line in project["dependencies"] + optional:
    pin, found = re.subn(r">=([^,;]+)[^;]*", r"==\1", line, count=1)
    if found:
        print(pin)
    elif not line.startswith("seine["):
        sys.exit(f"{line} has no lower bound")
PYTHON
}
pins "$extras" >"$scratch/floors.in"
printf '%s\n' duckdb flask flask-cors h2 hypothesis 'moto[s3]' pytest pytest-timeout pytest-xdist trustme \
    >"$scratch/tools.in"

# uv, because pip would download hundreds of releases of boto3 to find the one that fits.
pip install -q --disable-pip-version-check uv
index=$(pip config list | sed -nE "s/^(global|install|:env:)\.index-url='(.*)'$/\2/p" | tail -n 1)
if [ -n "$index" ]; then export UV_DEFAULT_INDEX=${PIP_INDEX_URL:-$index}; fi
# What has no bound stays at its locked version, unless that conflicts with a bound.
cp requirements.lock "$scratch/floors.txt"
uv pip compile -q --only-binary :all: "$scratch"/{floors,tools}.in --output-file "$scratch/floors.txt"
uv pip install -q --requirement "$scratch/floors.txt"

# Installing Seine as a user would must leave every version as it is.
uv pip freeze -q >"$scratch/installed.txt"
pip install -q --disable-pip-version-check --editable ".[$extras]"
uv pip freeze -q --exclude-editable | diff "$scratch/installed.txt" -

run_tests() { python -m pytest -q -rfEs -p no:cacheprovider "$@"; }
in_parallel=(--numprocesses 2 --dist loadfile) # two, since each compiles the kernels
if [ $# != 0 ]; then
    run_tests "${in_parallel[@]}" "$@"
    exit
fi
run_tests "${in_parallel[@]}" tests/checkpoint tests/frontier tests/parser tests/stored \
    --ignore tests/seine/exports/test_since.py \
    tests/crawler/test_{dns,fetcher,http2,issuers,robots}.py tests/indexer/test_warc_source.py \
    tests/seine/{exports,searching,semantic,status,indexing/test_cluster.py,test_api.py} tests/web/test_{access,api}.py \
    tests/ops/test_keepalive.py::test_a_finished_crawl_leaves_nothing_running_and_stays_so

# mcp comes last, as it needs a newer pydantic than Seine does. It gets the oldest that it takes.
pins mcp | sed 's/^pydantic==/pydantic>=/' >"$scratch/mcp.in"
uv pip install -q --only-binary :all: --resolution lowest-direct --requirement "$scratch/mcp.in"
run_tests tests/seine/reading/test_mcp.py
