"""The real cron daemon brings a crawl back after `kill -9` of everything, and runs a scheduled refresh.

It takes two or three minutes, since cron acts once a minute. The daemon is a private one that sees none of
the machine's crontabs. It needs root.
"""

import json
import os
import subprocess
import time
from pathlib import Path

import psutil

from benchmarks.chaos.sandbox import enter_sandbox, kill
from benchmarks.crawlers import require_same, stored_pages
from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import ROOT, SEINE, background, run, scratch_folder, wait_for
from benchmarks.web import Web, serve_web

_OWN_LINE = "30 4 1 1 * true # the user's own\n"


def _hide_the_machines_crontabs() -> None:
    for folder in ("/var/spool/cron/crontabs", "/etc/cron.d"):
        subprocess.run(["mount", "-t", "tmpfs", "-o", "mode=1730", "none", folder], check=True)
    subprocess.run(["mount", "--bind", os.devnull, "/etc/crontab"], check=True)
    subprocess.run(["crontab", "-"], input=_OWN_LINE, text=True, check=True)


def _source(script: str, folder: Path, *flags: str | Path) -> None:
    command = ["bash", "-c", 'source "$@"', "bash", ROOT / "scripts" / script, *flags]
    run(command, env={"SEINE_DIR": str(folder)}, cwd=Path("/"))


def _crawling_processes(spared: set[int]) -> list[psutil.Process]:
    """The sandbox shows no process but ours."""
    return [
        process
        for process in psutil.process_iter(["name", "status"])
        if process.pid not in spared and process.info["name"] != "cron" and process.info["status"] != "zombie"
    ]


def main() -> None:
    arguments(__doc__).parse_args()
    enter_sandbox()
    _hide_the_machines_crontabs()
    with (
        scratch_folder() as scratch,
        serve_web(Web(hosts=5, pages_per_host=30), scratch) as served,
        background(["cron", "-f"]),
    ):
        spared = set(psutil.pids())
        folder = scratch / ("it's 100% crème " + "x" * 184)
        _source("startCron.sh", folder, "--seeds", served.seeds_file, "--delay", "0.2")
        wait_for(lambda: len(served.pages()) > 30, "the crawl to get going")
        kill(_crawling_processes(spared))
        killed_at = time.time()

        def is_finished() -> bool:
            return bool(
                json.loads(run([*SEINE, "status", "--json", "--dir", folder]).stdout)["state"] == "finished"
            )

        wait_for(lambda: served.requests()[-1].arrived > killed_at + 1, "cron to bring it back", 90)
        down_s = time.time() - killed_at
        wait_for(is_finished, "the crawl to finish")
        require_same("Seine", stored_pages([folder]), served.web.urls())

        # cron reads a changed table at the turn of a minute, before it looks for what is due.
        run([*SEINE, "schedule", time.strftime("%H:%M", time.localtime(time.time() + 65)), "--dir", folder])
        wait_for((folder / "chunks" / "manifest.json").exists, "the scheduled refresh and index", 240)
        unchanged = [request.url for request in served.requests() if request.result == "304"]
        require_same("The refresh", unchanged, served.web.urls())
        run([*SEINE, "schedule", "off", "--dir", folder])

        _source("startCron.sh", folder, "--refresh")
        _source("stopCron.sh", folder)
        wait_for(lambda: not _crawling_processes(spared), "every process to end")
        if (table := run(["crontab", "-l"]).stdout) != _OWN_LINE:
            raise SystemExit(f"the crontab is not as it was:\n{table}")
    report(
        Figure(
            "Back after `kill -9` of everything, by cron",
            f"{down_s:.0f} s",
            target="a minute",
            met=down_s < 65,
        )
    )


if __name__ == "__main__":
    main()
