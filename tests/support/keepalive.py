"""Acting as cron does, and looking at a crawl that runs in the background."""

import json
import subprocess

from benchmarks.crawlers import stored_pages
from tests.support.commands import seine

ENDLESS = ("--delay", "600")  # the crawl of a small site outlasts any test


def run_cron_entries(crontab):
    """Run each line of a table as cron would: by /bin/sh, from another folder, with a bare environment."""
    return [
        subprocess.run(
            ["/bin/sh", "-c", line.split(" ", 5)[5].replace(r"\%", "%")],
            env={"PATH": f"{crontab.parent}:/usr/bin:/bin"},
            cwd="/",
            capture_output=True,
            text=True,
        )
        for line in crontab.read_text().splitlines()
    ]


def status_of(folder):
    return json.loads(seine("status", "--json", "--dir", folder.root).stdout)


def holds_each_page_once(folder, served):
    return sorted(stored_pages([folder.root])) == sorted(served.web.urls())
