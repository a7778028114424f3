"""The warning that an index's vectors cannot be used."""

from querier import Searcher
from seine.extras import with_remedy
from seine.terminal import log

_said: set[str] = set()  # a server opens its index again at every update


def with_vector_notice(searcher: Searcher) -> Searcher:
    if searcher.vector_problem and (line := with_remedy(searcher.vector_problem)) not in _said:
        _said.add(line)
        log.warning(f"Searching {'some pages ' * bool(searcher.hybrid)}by words alone, because {line}")
    return searcher
