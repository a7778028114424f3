import random

import numpy as np

from checkpoint import MAX_REDIRECTS
from checkpoint.catalog.redirects import VisitKeys, follow_redirects


def walk(url, moves, ends):
    for _ in range(MAX_REDIRECTS + 1):
        if url in ends:
            return ends.index(url)
        url = moves.get(url)
    return -1


def test_chains_end_where_a_walk_of_each_does():
    rng, urls = random.Random(1), range(40)
    for _ in range(200):
        sources = rng.sample(urls, rng.choice([0, 20, 39, 40]))
        moves = {url: url + 1 if rng.random() < 0.9 else rng.choice(urls) for url in sources}
        ends = rng.sample(urls, rng.randrange(4))
        targets = np.array(list(moves.values()), np.int64)
        found = follow_redirects(VisitKeys.of(urls), VisitKeys.of(sources), targets, VisitKeys.of(ends))
        assert found.tolist() == [walk(url, moves, ends) for url in urls]
