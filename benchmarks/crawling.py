"""Crawl the docs corpus on one core, beside tuned Scrapy and wget2. Redis and syncing are included."""

from collections.abc import Callable
from functools import partial

from benchmarks.corpus import QUICK, ROOTS, serve_corpus
from benchmarks.crawlers import FLAT_OUT, require_same, scrapy_crawl, seine_crawl, wget2_crawl
from benchmarks.figures import Figure, arguments, report
from benchmarks.timing import Run, alternate, cores, scratch_folder

# With its usual option wget2 takes every attribute of a link for an address, and so asks for nine missing
# files a page. The tuned options make it fetch pages alone and write them to one file, as the others do.
# It builds no tree, neither compresses nor syncs, and keeps no record of its queue.
_WGET2 = {
    "wget2 --follow-tags=a": ["--follow-tags=a"],
    "wget2, tuned": [
        *("--ignore-tags=img,link,script,object", "--reject=txt,svg", "--filter-urls"),
        *("--output-document=pages", "--no-xattr", "--no-use-server-timestamps"),
        *("--no-cookies", "--no-hsts", "--no-hpkp", "--no-ocsp", "--no-netrc", "--no-metalink"),
    ],
}
_TARGETS = {"Scrapy": 10, "wget2 --follow-tags=a": 1, "wget2, tuned": 1}


def main() -> None:
    parser = arguments(__doc__)
    parser.add_argument("--peer", action="append", choices=_TARGETS, help="compare with this one only")
    options = parser.parse_args()
    peers = options.peer or list(_TARGETS)
    measured, servers = cores()
    served: dict[str, set[str]] = {}

    with serve_corpus(QUICK if options.quick else ROOTS, on=servers) as corpus, scratch_folder() as folder:
        seeds = folder / "seeds.txt"
        seeds.write_text("\n".join(corpus.seeds))

        def seine(on: set[int]) -> Run:
            timing, stored = seine_crawl(seeds, FLAT_OUT, on)
            served["Seine"] = corpus.take_pages()
            require_same("Seine's log", stored, served["Seine"])
            return timing

        def peer(name: str) -> Run:
            if name == "Scrapy":
                timing = scrapy_crawl(seeds, FLAT_OUT, measured)
            else:
                timing = wget2_crawl(seeds, _WGET2[name], measured)
            served[name] = corpus.take_pages()
            # The peers send requests that no browser would, such as %25 for a bare % in a link. The few pages
            # that these find, 1.6% more for wget2, count in their favour.
            strays = sorted(served[name] - served["Seine"])[: len(served["Seine"]) // 50]
            require_same(name, served[name].difference(strays), served["Seine"])
            return timing

        contestants: dict[str, Callable[[], Run]] = {name: partial(peer, name) for name in peers}
        ours = {"Seine": partial(seine, measured), "two cores": partial(seine, measured | {min(servers)})}
        runs = alternate({**ours, **contestants}, options.rounds)

    rate = len(served["Seine"]) / runs.pop("two cores").wall_s
    report(Figure("Crawl with a second core, which nginx also uses", f"{rate:,.0f} pages/s"))
    rates = {name: len(served[name]) / timing.wall_s for name, timing in runs.items()}
    for name in peers:
        ratio, target = rates["Seine"] / rates[name], _TARGETS[name]
        report(
            Figure(
                f"Crawl {len(served['Seine']):,} documentation pages, one core",
                f"{rates['Seine']:,.0f} pages/s",
                f"{name}: {rates[name]:,.0f}",
                ratio,
                f"{target} times" if target > 1 else "faster",
                ratio >= target,
            )
        )


if __name__ == "__main__":
    main()
