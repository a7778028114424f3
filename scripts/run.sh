#!/usr/bin/env bash
# Set everything up, then crawl a site, index it, show results and serve the search page.
#
# Usage: scripts/run.sh [URL...] [crawl flags] [--query TEXT] [--port N]
# Without a URL it crawls the sample site in data/, which needs no network.
set -euo pipefail
root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
"$root/scripts/setup.sh"
exec "$root/.venv/bin/python" -P "$root/scripts/tour.py" "$@"
