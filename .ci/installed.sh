#!/usr/bin/env bash
# Install Seine outside the checkout, without extras, and use it: crawl in the background, index, search, serve.
#
# Usage: .ci/installed.sh [wheel|git]     a wheel of the working tree, or the last commit by its git URL
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
scratch=$(mktemp -d)
cd "$scratch"
trap 'venv/bin/seine stop 2>/dev/null; rm -rf "$scratch"' EXIT
ln -s "$root" checkout # so that no address has a space in it

"${PYTHON:-python3}" -m venv venv
if [ "${1:-wheel}" = git ]; then
    source=git+file://$scratch/checkout
else
    venv/bin/pip wheel -q --no-deps ./checkout
    source=$(echo seine-*.whl)
fi
venv/bin/pip install -q --constraint checkout/requirements.lock "$source"

# A user's own module of the same name as one of ours must do no harm.
echo 'raise SystemExit("imported from the working folder")' | tee parser.py >crawler.py
address=$(venv/bin/python -P checkout/scripts/tour.py --dir seine-data </dev/null | grep -oP 'background at \K\S+')
wget -q --no-proxy -O page.html "$address?q=crawl"
if ! grep -q frontier.html page.html; then
    tail -n 40 page.html seine-data/logs/*.log
    echo "The search page does not show frontier.html." >&2
    exit 1
fi
venv/bin/seine stop
venv/bin/seine crawl
venv/bin/seine index
venv/bin/seine verify
venv/bin/seine search '"breadth first"' | grep frontier.html
