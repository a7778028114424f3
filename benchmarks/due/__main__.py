"""The changes that a daily `seine crawl --refresh --due` finds, and its requests, beside a plain refresh.

It starts with a first crawl and no history. The crawler is real, and only its clock is simulated.
"""

import os
import time
from pathlib import Path
from statistics import mean

from benchmarks.due.site import ChangingSite, served
from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import ROOT, SEINE, run, scratch_folder

_DAY_S = 86_400
_PAGES = 1000


def _measure(days: int, seed: int, has_sitemap: bool) -> Figure:
    site = ChangingSite(_PAGES, seed, has_sitemap, time.time() - days * _DAY_S)
    path = os.pathsep.join(map(str, (Path(__file__).with_name("clock"), ROOT)))
    with scratch_folder() as folder, served(site) as origin:

        def seine(*command: str) -> str:
            clock = {"PYTHONPATH": path, "PYTHON_CLOCK_BEHIND_S": str((days - site.day) * _DAY_S)}
            return run([*SEINE, *command, "--dir", folder], env=clock).stdout

        seine("crawl", origin, "--delay", "0", "--render", "never")
        plain, site.requests = site.requests * days, 0
        while site.day < days:
            site.next_day(time.time() - (days - site.day - 1) * _DAY_S)
            seine("crawl", "--refresh", "--due")
        found = seine("changes", "--since", "2000-01-01", "--json").count('"changed"')
    share, cost = found / site.changes, site.requests / plain
    return Figure(
        f"`--due` for {days} days, {'with' if has_sitemap else 'without'} `lastmod`",
        f"{share:.1%} of {site.changes:,} changes, {mean(site.delays):.1f} days late, "
        f"by {cost:.1%} of the requests",
        target="90% by a fifth",
        met=share >= 0.9 and cost <= 0.2,
    )


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--seed", type=int, default=20, help="of the changes (20)")
    options = parser.parse_args()
    for has_sitemap in (False, True):
        report(_measure(20 if options.quick else 180, options.seed, has_sitemap))


if __name__ == "__main__":
    main()
