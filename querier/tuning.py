"""What an owner knows of their pages, and the index does not: synonyms and boosts."""

from collections.abc import Callable, Sequence
from typing import NamedTuple


class Tuning(NamedTuple):
    #: Rules: each of the first phrases also finds each of the second.
    synonyms: Sequence[tuple[Sequence[str], Sequence[str]]] = ()
    #: Places, as `site:` takes them, and factors for the scores there. The last that fits a page counts.
    boosts: Sequence[tuple[str, float]] = ()
    #: Whether the place that these were read from now says something else.
    is_stale: Callable[[], bool] = lambda: False


UNTUNED = Tuning()
