"""Boilerplate, copies and links by brute force, from the rules of docs/analysis.md.

It takes pages whose words are lower case and parted by white space, and that have under 200 lines.
"""

import math
from collections import Counter, defaultdict
from itertools import combinations, pairwise


def _url_rank(url):
    return url.rstrip("/").count("/"), len(url), url


def _lines(page):
    """Each line's words, and whether it is in a landmark. Only HTML has such lines."""
    start = 0
    for line in page.text.split("\n") if page.landmarks is not None else ():
        yield line, any(first <= start < end for first, end in page.landmarks)
        start += len(line) + 1


def boilerplate(pages):
    """By URL, the numbers of the lines that are boilerplate."""
    found, sites = {page.url: set() for page in pages}, defaultdict(list)
    for page in sorted(pages, key=lambda page: _url_rank(page.url)):
        if page.landmarks is not None:
            sites[page.url.split("/")[2]].append(page)
    for site in sites.values():
        distinct = {page.text: page for page in site}.values()
        counts, keepers = Counter(line for page in distinct for line in set(_lines(page))), {}
        in_landmark = max(3, 0.02 * len(distinct))
        elsewhere = max(5, 0.6 * len(distinct), min(0.9 * (most := max(counts.values())), most - 1))
        for page in site:
            for number, line in enumerate(_lines(page)):
                is_repeated = counts[line] >= (in_landmark if line[1] else elsewhere)
                if is_repeated and keepers.setdefault(line, page.url) != page.url:
                    found[page.url].add(number)
    return found


def link_targets(pages, redirects):
    """The page that each URL leads to."""
    targets = {page.url: page.url for page in pages}
    for _ in range(10):
        targets = {url: targets[to] for url, to in redirects.items() if to in targets} | targets
    return targets


def _near_copies(pages, boilerplate):
    own = {}
    for page in pages:
        lines = enumerate(page.text.split("\n"))
        words = [
            word for number, line in lines if number not in boilerplate[page.url] for word in line.split()
        ]
        if len(words) >= 20:
            site = page.url.split("/")[2] if page.landmarks is not None else page.url
            own[page.url] = set(pairwise(words)), page.title if len(words) < 100 else None, site, page.title
    for (url, (pairs, title, site, name)), (
        other,
        (other_pairs, other_title, other_site, other_name),
    ) in combinations(own.items(), 2):
        resemblance = len(pairs & other_pairs) / len(pairs | other_pairs)
        assert title != other_title or not 0.75 < resemblance < 0.95, "too close to call for an estimate"
        if title == other_title and resemblance >= 0.9 and (site != other_site or name == other_name):
            yield url, other


def _canonicals(pages, targets):
    claims = defaultdict(list)
    for page in pages:
        if targets.get(page.canonical, page.url) != page.url:
            claims[targets[page.canonical]].append(page)
    for url, some in claims.items():
        is_front_page = url.rstrip("/").count("/") == 2
        titles, texts = {page.title for page in some}, {page.text for page in some}
        if len(titles) <= 10 and not (is_front_page and len(texts) > 3):
            yield from ((url, page.url) for page in some)


def leaders(pages, boilerplate, targets):
    """By URL, the page that leads its group of copies, or else the page itself."""
    firsts, groups = {}, {page.url: {page.url} for page in pages}
    identical = [(firsts.setdefault((page.title, *page.text.split()), page.url), page.url) for page in pages]
    canonicals = list(_canonicals(pages, targets))
    for url, other in [*identical, *_near_copies(pages, boilerplate), *canonicals]:
        group = groups[url] | groups[other]
        groups |= dict.fromkeys(group, group)
    named, naming = {url for url, _ in canonicals}, {url for _, url in canonicals}
    return {
        url: min(group, key=lambda url: (url in naming, url not in named, _url_rank(url)))
        for url, group in groups.items()
    }


def _links(page, targets):
    followed = ((targets.get(link.url), link.text) for link in page.links if not link.nofollow)
    return [(url, text) for url, text in followed if url not in (None, page.url)]


def anchor_words(pages, targets):
    """By URL, the words of the links to it. No page may have more than 32 different texts."""
    words = defaultdict(list)
    for (url, text), count in Counter(link for page in pages for link in _links(page, targets)).items():
        words[url] += text.split() * min(1 + int(math.log2(count) / 2), 4)
    return words


def pagerank(pages, targets):
    """By URL, with a mean of 1. A page without links passes its rank to all."""
    links = {page.url: {url for url, _ in _links(page, targets)} for page in pages}
    ranks = dict.fromkeys(links, 1.0)
    for _ in range(60 if any(links.values()) else 0):
        stranded = sum(ranks[url] for url in links if not links[url])
        new = dict.fromkeys(links, 0.15 + 0.85 * stranded / len(links))
        for url, some in links.items():
            for target in some:
                new[target] += 0.85 * ranks[url] / len(some)
        ranks = new
    return ranks
